// What the speed rests on. The timings themselves are in bench/.
import { toFile } from "@anthropic-ai/sdk";
import { expect, test } from "vitest";
import { addUser, conversation, openRunner, until } from "../support/index.ts";
import { openSpared } from "../support/spares.ts";

test("a spare serves one new session, with that session's own files, and is replaced", async () => {
  const { client, server, model, processes, gauge, serving } = await openSpared();
  await (await openRunner(client, "steady")).sh("echo ann > first; echo remembered > /mnt/memory/note");
  await until(async () => (await gauge("spare")) === 2 && processes().length === 3);
  const spares = processes().filter((pid) => !serving("first").includes(pid));

  const file = await client.beta.files.upload({ file: await toFile(Buffer.from("attached"), "a") });
  const second = await openRunner(client, "steady", { resources: [{ type: "file", file_id: file.id }] });
  const stranger = await openRunner((await addUser(server, { tenant: "globex" })).client, "steady");
  expect(await second.sh("ls; cat /mnt/memory/* /mnt/session/uploads/*; touch second")).toBe("remembered\nattached");
  expect(await stranger.sh("find . /mnt -type f; touch third; echo clean")).toBe("clean");
  expect([...serving("second"), ...serving("third")].toSorted()).toEqual(spares.toSorted());
  expect(await second.run(["read", { file_path: "/mnt/memory/note" }])).toMatchObject([{ isError: false }]);

  const prefixes = model.requests.map(({ body }) => JSON.stringify([body.tools, body.system]));
  expect(new Set(prefixes).size).toBe(1);
  await until(async () => (await gauge("spare")) === 2);

  await server.restart();
  expect(await second.sh("ls")).toBe("second");
  expect(conversation(model.requests.at(-1))[0]).toContain("touch second");
});

test("a spare serves sessions whose prompts differ, but none whose process would", async () => {
  const { client, server, model, processes, gauge, serving } = await openSpared();
  await (await openRunner(client, "personal")).sh("touch first");
  await until(async () => (await gauge("spare")) === 2 && processes().length === 3);
  const spares = processes().filter((pid) => !serving("first").includes(pid));

  for (const tenant of ["initech", "globex"])
    await (await openRunner((await addUser(server, { tenant })).client, "personal")).sh(`touch ${tenant}`);
  expect(spares).not.toContain(serving("initech")[0]);
  expect(spares).toContain(serving("globex")[0]);
  const [cold, spared] = [model.requests[0], model.requests.at(-1)].map(({ body }) => body.system.at(-1).text);
  expect(cold).toMatch(/^You help ann of acme\.\n\n\nThe folder/);
  expect(spared).toBe(cold.replace("ann of acme", "user of globex"));
});
