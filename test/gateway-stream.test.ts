import { createInterface } from "node:readline";
import { accumulateManagedAgentsEvent } from "@anthropic-ai/sdk/lib/sessions/accumulate";
import { beforeAll, describe, expect, test } from "vitest";
import type { Database } from "../src/db/database.ts";
import { notify } from "../src/db/notices.ts";
import { startGateway } from "../src/gateway/start-gateway.ts";
import type { Preview } from "../src/sessions/log/events.ts";
import { streamTopic } from "../src/sessions/topics.ts";
import { Metrics } from "../src/telemetry/metrics.ts";
import { gatewayAlone, message, rawStream, support, type TestGateway } from "./support/gateway.ts";
import { addUser, connect, databases, defer } from "./support/index.ts";

const reply = (text: string) => ({ body: { ...message(text), type: "agent.message" as const } });

async function take<Item>(stream: AsyncIterable<Item>, count = Number.POSITIVE_INFINITY) {
  const items: Item[] = [];
  for await (const item of stream) if (items.push(item) === count) break;
  return items;
}

describe.each(databases)("a stream on the %s database", (database) => {
  let gateway: TestGateway;
  let user: Awaited<ReturnType<typeof addUser>>;
  let sessions: typeof user.client.beta.sessions;
  beforeAll(async () => {
    gateway = await gatewayAlone(database);
    user = await addUser(gateway);
    sessions = user.client.beta.sessions;
  });

  const preview = (id: string, notice: Preview) => notify(gateway.db.queries, streamTopic(id), JSON.stringify(notice));

  async function secondGateway(overrides: Partial<Database>) {
    const second = await startGateway({
      ...gateway.options,
      metrics: new Metrics(),
      db: { ...gateway.db, ...overrides },
    });
    defer(second.close);
    return { ...second, sessions: connect(second.url, user.key).beta.sessions };
  }

  test("starts at the end of the log, and names each frame's type and id", async () => {
    const { id } = await sessions.create(support);
    await gateway.append(id, [reply("Before")]);
    const response = await rawStream(gateway.url, user.key, id);
    const [event] = await gateway.append(id, [reply("你好\n\n😀")]);
    const lines = (await take(createInterface(response), 5)).slice(2);
    expect(lines.slice(0, 2)).toEqual(["event: agent.message", `id: ${event?.id}`]);
    expect(JSON.parse(String(lines[2]).slice("data: ".length))).toMatchObject(reply("你好\n\n😀").body);
  });

  test("replays everything after Last-Event-ID once and in order, then goes on live", async () => {
    const { id } = await sessions.create(support);
    const [seen, ...missed] = await gateway.append(id, Array(130).fill(reply("Old")));
    const stream = await sessions.events.stream(id, {}, { headers: { "last-event-id": seen?.id } });
    const live = await gateway.append(id, [reply("New")]);
    expect(await take(stream, 130)).toMatchObject([...missed, ...live].map((event) => ({ id: event.id })));
  });

  test("refuses a Last-Event-ID from another session", async () => {
    const [{ id }, other] = [await sessions.create(support), await sessions.create(support)];
    const [event] = await gateway.append(other.id, [reply("Hi")]);
    await expect(sessions.events.stream(id, {}, { headers: { "last-event-id": event?.id } })).rejects.toThrow(
      /400.*Last-Event-ID/,
    );
  });

  test("sends the previews that were asked for, in a form the official accumulator takes", async () => {
    const { id } = await sessions.create(support);
    const [asked, plain] = [
      await sessions.events.stream(id, { event_deltas: ["agent.message"] }),
      await sessions.events.stream(id),
    ];
    await preview(id, { kind: "text", id: "began-earlier", text: "lost" });
    await preview(id, { kind: "start", id: "thought", type: "agent.thinking" });
    await preview(id, { kind: "start", id: "m", type: "agent.message" });
    for (const text of ["你好", " 😀"]) await preview(id, { kind: "text", id: "m", text });
    const events = asked[Symbol.asyncIterator]();
    let text: Parameters<typeof accumulateManagedAgentsEvent>[0];
    for (let n = 0; n < 3; n++) text = accumulateManagedAgentsEvent(text, (await events.next()).value);
    expect(text).toMatchObject({ id: "m", content: [{ text: "你好 😀" }] });

    await gateway.append(id, [{ ...reply("你好 😀"), id: "m" }]);
    expect((await events.next()).value).toMatchObject({ type: "agent.message", id: "m" });
    await preview(id, { kind: "text", id: "m", text: "late" });
    await sessions.delete(id);
    expect((await events.next()).value.type).toBe("session.deleted");
    expect((await events.next()).done).toBe(true);
    expect((await take(plain)).filter(({ type }) => type.startsWith("event_"))).toEqual([]);
  });

  test("finds events whose notice was lost", async () => {
    const deaf = await secondGateway({ listen: () => () => {} });
    const { id } = await sessions.create(support);
    await gateway.append(id, [{ ...reply("Seen"), id: "seen" }, reply("First look")]);
    const events = (await deaf.sessions.events.stream(id, {}, { headers: { "last-event-id": "seen" } }))[
      Symbol.asyncIterator
    ]();
    await events.next();
    await gateway.append(id, [reply("Unannounced")]);
    expect((await events.next()).value).toMatchObject(reply("Unannounced").body);
  });

  test("reads the log no faster than a slow reader takes it, holds up nobody, and loses nothing", async () => {
    let rowsRead = 0;
    const queries = gateway.db.queries.withPlugin({
      transformQuery: ({ node }) => node,
      async transformResult({ result }) {
        rowsRead += result.rows.filter((row) => row.body).length;
        return result;
      },
    });
    const { id } = await sessions.create(support);
    const slow = await rawStream((await secondGateway({ queries })).url, user.key, id);
    const fast = take(await sessions.events.stream(id), 200);
    const written = [];
    for (let n = 0; n < 200; n++) written.push(...(await gateway.append(id, [reply("x".repeat(200_000))])));
    expect(await fast).toHaveLength(200);
    // The system's socket buffers take a few of the 40 megabytes.
    expect(rowsRead).toBeLessThan(100);

    const received = [];
    for await (const line of createInterface(slow))
      if (line.startsWith("id: ") && received.push(line.slice(4)) === 200) break;
    expect([received, rowsRead]).toEqual([written.map((event) => event.id), 200]);
  });

  test("ends with session.deleted when its tenant is deleted", async () => {
    const doomed = (await addUser(gateway, { tenant: "doomed" })).client.beta.sessions;
    const stream = await doomed.events.stream((await doomed.create(support)).id);
    await gateway.operator.delete("/v1/tenants/doomed");
    expect(await take(stream)).toMatchObject([{ type: "session.deleted" }]);
  });

  test("ends cleanly when the gateway closes", async () => {
    const second = await secondGateway({});
    const stream = await second.sessions.events.stream((await sessions.create(support)).id);
    await second.close();
    expect(await take(stream)).toEqual([]);
  });
});
