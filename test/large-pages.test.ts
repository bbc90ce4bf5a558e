import { sql } from "kysely";
import { beforeAll, expect, test } from "vitest";
import { firstRows } from "../src/db/first-rows.ts";
import { gatewayAlone, message, type TestGateway } from "./support/gateway.ts";
import { addUser } from "./support/index.ts";

// The third of these takes a page past its size.
const large = "x".repeat(2_900_000);
const tools = [0, 1, 2, 3].map((n) => ({
  type: "custom" as const,
  name: `tool${n}`,
  description: "A tool.",
  input_schema: { type: "object" as const, description: large.slice(0, large.length / 4) },
}));

let gateway: TestGateway;
let admin: Awaited<ReturnType<typeof addUser>>;
const [agents, sessions] = [[] as string[], [] as string[]];
beforeAll(async () => {
  gateway = await gatewayAlone("embedded");
  admin = await addUser(gateway, { roles: ["admin"] });
  for (let n = 0; n < 4; n++) {
    const { id } = await admin.client.beta.agents.create({ name: `a\0${n}`, model: "claude-sonnet-5-6", tools });
    agents.push(id);
    sessions.push((await admin.client.beta.sessions.create({ agent: id, environment_id: "default" })).id);
  }
});

const get = async (path: string) => (await gateway.request(admin.key, `GET ${path}`)).body;
const idsOf = (page) => page.data.map(({ id }) => id);

test("a page of large sessions ends early, and every one is reached forwards and backwards", async () => {
  const pages = [];
  const first = await admin.client.beta.sessions.list({ limit: 100, order: "asc" });
  for await (const page of first.iterPages()) pages.push(idsOf(page));
  expect(pages).toEqual([sessions.slice(0, 3), sessions.slice(3)]);

  const last = await get("/v1/sessions?order=asc&page=page_bzzzz");
  const before = await get(`/v1/sessions?order=asc&page=${last.prev_page}`);
  expect([idsOf(before), idsOf(last), before.prev_page]).toEqual([sessions.slice(0, 1), sessions.slice(1), null]);
});

test("a page of large agents ends early, and /v1/me still names them all", async () => {
  const first = await get("/v1/agents?order=asc");
  const second = await get(`/v1/agents?order=asc&page=${first.next_page}`);
  expect([idsOf(first).slice(2), idsOf(second), second.next_page]).toEqual([agents.slice(0, 3), [agents[3]], null]);
  expect((await get("/v1/me")).agents.slice(2).map(({ name }) => name)).toEqual([3, 2, 1, 0].map((n) => `a\0${n}`));
});

test("a page of large audit records ends early, and the chain is verified past it", async () => {
  const entry = { tenant: "test", action: "call.judged", actor: "ann", input: large };
  for (let n = 0; n < 4; n++) await gateway.db.transaction((tx) => gateway.options.audit(tx, entry));
  const page = await get("/v1/audit?action=call.judged");
  expect([page.data.length, page.next_page]).toEqual([3, expect.any(String)]);
  expect(await get("/v1/audit/verify")).toMatchObject({ ok: true, records: page.data[0].seq });
});

test("a row that is larger than a page comes alone, or not at all if the bound is strict", async () => {
  const id = sessions[0];
  await gateway.append(id, [{ body: message("x".repeat(2000)) }, { body: message("Hi") }]);
  const { queries } = gateway.db;
  const events = queries.selectFrom("events").select(["seq", "body"]).where("session_id", "=", id);
  const bounds = { key: "seq", order: "asc", limit: 10, maxBytes: 1000 } as const;
  expect(await firstRows(queries, events, bounds)).toMatchObject({ rows: [{ seq: 1 }], more: true });
  expect(await firstRows(queries, events, { ...bounds, strict: true })).toEqual({ rows: [], bytes: 0, more: true });
});

test("the database reads no row past the first that does not fit", async () => {
  const { queries } = gateway.db;
  const id = sessions[1];
  await gateway.append(id, Array(5).fill({ body: message("x".repeat(600)) }));
  const failsOnFifth = sql`1 / (5 - seq)`.as("fuse");
  const events = queries.selectFrom("events").select(["seq", "body", failsOnFifth]).where("session_id", "=", id);
  // A sort would work out every row's fuse, and the planner prefers one on so small a table.
  const page = await gateway.db.transaction(async (tx) => {
    await sql`set local enable_sort = off`.execute(tx);
    return firstRows(tx, events, { key: "seq", order: "asc", limit: 10, maxBytes: 1000 });
  });
  expect(page).toMatchObject({ rows: [{ seq: 1 }, { seq: 2 }], more: true });
});
