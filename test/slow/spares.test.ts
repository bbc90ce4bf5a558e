import { expect, test } from "vitest";
import { addUser, conversation, isAlive, openRunner, until } from "../support/index.ts";
import { openSpared } from "../support/spares.ts";

test("spares give way to real sessions, and expire", async () => {
  const { client, processes, gauge } = await openSpared({ TENANTRY_CAPACITY: "3" });
  await (await openRunner(client, "brief")).sh("true");
  await until(async () => (await gauge("spare")) > 0);
  await until(() => processes().length === 0);

  for (const _ of [1, 2, 3]) await (await openRunner(client, "steady")).sh("true");
  await until(async () => (await gauge("spare")) === 0 && processes().length === 3);
  expect(await gauge("live")).toBe(3);
});

test("creating a session or opening its stream starts its process, which the message then finds", async () => {
  const { client, model, processes, serving } = await openSpared({ TENANTRY_SPARES: "0" });
  const session = await openRunner(client, "brief");
  const [early] = await until(() => processes().length > 0 && processes());
  await session.sh("touch file");
  expect(serving("file")).toEqual([early]);
  await until(() => !isAlive(early));

  const again = await until(async () => {
    (await client.beta.sessions.events.stream(session.id)).controller.abort();
    return serving("file")[0];
  });
  await session.sh("touch more");
  expect(serving("more")).toEqual([again]);
  expect(conversation(model.requests.at(-1))[0]).toContain("touch file");
});

test("one tenant's burst of new sessions leaves the last spare to the others", async () => {
  const { client, server, processes, gauge, serving } = await openSpared();
  await (await openRunner(client, "steady")).sh("touch first");
  await until(async () => (await gauge("spare")) === 2 && processes().length === 3);
  const spares = processes().filter((pid) => !serving("first").includes(pid));

  const busy = (await addUser(server, { tenant: "globex" })).client;
  const burst = await Promise.all([1, 2, 3].map(() => openRunner(busy, "steady")));
  await Promise.all(burst.map((session) => session.sh("touch burst")));
  await (await openRunner(client, "steady")).sh("touch quiet");
  expect(spares).toContain(serving("quiet")[0]);
});
