import { beforeAll, expect, test } from "vitest";
import { tellEarly } from "../src/sessions/log/early-events.ts";
import { gatewayAlone, message, support } from "./support/gateway.ts";
import { addUser, defer, until } from "./support/index.ts";

const reply = { body: { ...message("Hi"), type: "agent.message" } };

let gateway;
let sessions;
beforeAll(async () => {
  gateway = await gatewayAlone("embedded");
  sessions = (await addUser(gateway)).client.beta.sessions;
});

async function watch(id: string, lastEventId?: string) {
  const stream = await sessions.events.stream(id, {}, { headers: { "last-event-id": lastEventId } });
  const seen = [];
  defer(() => stream.controller.abort());
  (async () => {
    for await (const event of stream) seen.push(event);
  })().catch(() => {});
  return (count: number) => until(() => seen.length >= count && seen);
}

async function begin() {
  const { id } = await sessions.create(support);
  const [first] = await gateway.append(id, [reply]);
  const heard = await watch(id);
  const early = await tellEarly(gateway.db.queries, { id, epoch: 0 }, { type: "span.model_request_start" });
  await heard(1);
  return { id, first, early, heard, log: async () => (await sessions.events.list(id)).data };
}

test("an event that is told early reaches each stream once, just as the log later has it", async () => {
  const { id, first, early, heard, log } = await begin();
  const missedIt = await watch(id, first.id);
  const resumed = await watch(id, early.id);
  await gateway.append(id, [early, reply]);

  const stored = (await log()).slice(1);
  expect(stored.map(({ type }) => type)).toEqual(["span.model_request_start", "agent.message"]);
  expect(await heard(2)).toEqual(stored);
  expect(await missedIt(2)).toEqual(stored);
  expect(await resumed(1)).toEqual(stored.slice(1));
});

test.each([
  ["is stored after another", true],
  ["is never stored", false],
])("resuming from an early event that %s loses nothing", async (_, isStored) => {
  const { id, early, log } = await begin();
  await gateway.append(id, [reply, ...(isStored ? [early] : []), reply]);
  const resumed = await watch(id, early.id);
  expect(await resumed(2)).toEqual((await log()).slice(1).filter(({ type }) => type === "agent.message"));
});

test("a worker that has lost the session tells nothing, and an id from beyond the log is refused", async () => {
  const { id, early } = await begin();
  expect(await tellEarly(gateway.db.queries, { id, epoch: 7 }, early.body)).toBeUndefined();
  await expect(watch(id, `${early.id}00`)).rejects.toMatchObject({ status: 400 });
});
