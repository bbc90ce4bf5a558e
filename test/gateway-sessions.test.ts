import { beforeAll, describe, expect, test } from "vitest";
import { json } from "../src/db/json.ts";
import { DELETIONS_TOPIC, inboxTopic } from "../src/sessions/topics.ts";
import { gatewayAlone, message, support, type TestGateway } from "./support/gateway.ts";
import { addUser, databases, defer, until } from "./support/index.ts";

const ids = (page: { data: { id: string }[] }) => page.data.map(({ id }) => id);

describe.each(databases)("on the %s database", (database) => {
  let gateway: TestGateway;
  let tenants = 0;
  beforeAll(async () => {
    gateway = await gatewayAlone(database);
  });

  async function newTenant() {
    const tenant = `t${++tenants}`;
    const { client, key } = await addUser(gateway, { tenant, user: "alice" });
    return { tenant, key, sessions: client.beta.sessions };
  }

  async function addTranscript(sessionId: string) {
    const { queries } = gateway.db;
    const session = await queries
      .selectFrom("sessions")
      .selectAll()
      .where("id", "=", sessionId)
      .executeTakeFirstOrThrow();
    const row = { project_key: session.tenant_id, session_id: session.id, mtime: 0, summary: json({}) };
    await queries
      .insertInto("transcripts")
      .values(["", "subagents/a"].map((subpath) => ({ ...row, subpath })))
      .execute();
    return async () =>
      (await queries.selectFrom("transcripts").select("id").where("session_id", "=", row.session_id).execute()).length;
  }

  function hear(...topics: string[]) {
    const heard = new Set();
    for (const topic of topics) defer(gateway.db.listen(topic, () => heard.add(topic)));
    return () => heard.size === topics.length;
  }

  test("a session shows its agent, and Chinese, emoji and NUL come back unchanged", async () => {
    const { sessions } = await newTenant();
    const text = "退款 👩‍👩‍👧 a\0b\r\n";
    const created = await sessions.create({
      agent: { type: "agent", id: "support", version: 1 },
      environment_id: "default",
      title: text,
      metadata: { [text]: text },
      initial_events: [message(text)],
    });
    expect(created.status).toBe("running");
    expect(await sessions.retrieve(created.id)).toMatchObject({
      title: text,
      metadata: { [text]: text },
      agent: {
        system: "Be brief.",
        tools: [{ type: "mcp_toolset", mcp_server_name: "app", configs: [{ name: "lookup" }] }],
      },
    });
    const { data } = await sessions.events.list(created.id);
    expect(data).toEqual([{ ...message(text), id: expect.any(String), actor: "alice", processed_at: null }]);
  });

  test("an update patches metadata and logs only what changed", async () => {
    const { sessions } = await newTenant();
    const { id } = await sessions.create({ ...support, title: "Old", metadata: { a: "1", b: "2" } });
    expect((await sessions.update(id, { title: "Old", metadata: { a: null, c: "3" } })).metadata).toEqual({
      b: "2",
      c: "3",
    });
    await sessions.update(id, {});
    await expect(sessions.update(id, { metadata: { ...Array(15).fill("v") } })).rejects.toThrow("limit of 16");
    expect((await sessions.update(id, { title: null })).title).toBeNull();
    const { data } = await sessions.events.list(id);
    expect(data.map(({ id: _, processed_at, ...rest }) => rest)).toEqual([
      { type: "session.updated", metadata: { b: "2", c: "3" } },
      { type: "session.updated", title: null },
    ]);
  });

  test("an archived session is read-only and left out of lists", async () => {
    const { sessions } = await newTenant();
    const { id } = await sessions.create(support);
    const told = hear(inboxTopic(id));
    const { archived_at } = await sessions.archive(id);
    await until(told);
    expect(archived_at).toEqual(expect.any(String));
    expect((await sessions.archive(id)).archived_at).toBe(archived_at);
    await expect(sessions.events.send(id, { events: [message("Hi")] })).rejects.toThrow(/409.*archived/);
    await expect(sessions.update(id, { title: "New" })).rejects.toThrow(/409.*archived/);
    expect(ids(await sessions.list())).toEqual([]);
    expect(ids(await sessions.list({ include_archived: true }))).toEqual([id]);
  });

  test("a running session is neither archived nor deleted, and the client is told not to retry", async () => {
    const { sessions, key } = await newTenant();
    const { id } = await sessions.create({ ...support, initial_events: [message("Hi")] });
    await expect(sessions.archive(id)).rejects.toThrow(/409.*user\.interrupt/);
    const { status, headers } = await gateway.request(key, `DELETE /v1/sessions/${id}`);
    expect([status, headers.get("x-should-retry")]).toEqual([409, "false"]);
  });

  test("deleting a session removes its transcripts and no others, and tells the workers", async () => {
    const { sessions } = await newTenant();
    const [{ id }, other] = [await sessions.create(support), await sessions.create(support)];
    const [own, others] = [await addTranscript(id), await addTranscript(other.id)];
    const told = hear(inboxTopic(id), DELETIONS_TOPIC);
    expect(await sessions.delete(id)).toEqual({ id, type: "session_deleted" });
    await until(told);
    await expect(sessions.retrieve(id)).rejects.toMatchObject({ status: 404 });
    expect([await own(), await others()]).toEqual([0, 2]);
  });

  test("deleting a tenant leaves nothing for a new tenant of the same id", async () => {
    const { sessions, tenant } = await newTenant();
    const once = { headers: { "idempotency-key": "k" } };
    const { id } = await sessions.create({ ...support, initial_events: [message("Hi")] }, once);
    const transcripts = await addTranscript(id);
    const told = hear(inboxTopic(id), DELETIONS_TOPIC);
    await gateway.operator.delete(`/v1/tenants/${tenant}`);
    await until(told);
    const again = (await addUser(gateway, { tenant, user: "alice" })).client.beta.sessions;
    await expect(sessions.list()).rejects.toMatchObject({ status: 401 });
    expect([await transcripts(), ids(await again.list())]).toEqual([0, []]);
    expect((await again.create(support, once)).id).not.toBe(id);
  });

  test("a tenant's variables are stored as text and replaced whole", async () => {
    await gateway.operator.post("/v1/tenants", { body: { id: "shop", name: "商店", vars: { a: "1" } } });
    await gateway.operator.post("/v1/tenants/shop", { body: { vars: { limit: 100 } } });
    const { body } = await gateway.request(gateway.operatorKey, "GET /v1/tenants?limit=1");
    expect(body.data.map(({ name, vars }) => [name, vars])).toEqual([["商店", { limit: "100" }]]);
  });

  test.each(["asc", "desc"] as const)("sessions page forward and back in %s order", async (order) => {
    const { sessions } = await newTenant();
    const all = [];
    for (let n = 0; n < 5; n++) all.push((await sessions.create(support)).id);
    if (order === "desc") all.reverse();
    const at = (page: string | null) => sessions.list({ order, limit: 2, page });
    const first = await at(null);
    const second = await first.getNextPage();
    const third = await second.getNextPage();
    expect([first, second, third].flatMap(ids)).toEqual(all);
    expect([first.prev_page, third.next_page]).toEqual([null, null]);
    expect(ids(await at(third.prev_page))).toEqual(ids(second));
    const back = await at(second.prev_page);
    expect([ids(back), back.prev_page, back.next_page]).toEqual([ids(first), null, first.next_page]);
  });

  test("sessions are filtered by agent, status and time, and an admin sees everyone's", async () => {
    const { sessions, tenant } = await newTenant();
    const idle = await sessions.create(support);
    await until(() => Date.now() > Date.parse(idle.created_at) + 1);
    const running = await sessions.create({ ...support, agent: "billing", initial_events: [message("Hi")] });
    const admin = (await addUser(gateway, { tenant, user: "root", roles: ["admin"] })).client.beta.sessions;
    const found = async (filter: Parameters<typeof admin.list>[0]) => ids(await admin.list(filter));
    expect(await found({ agent_id: "billing", agent_version: 1 })).toEqual([running.id]);
    expect(await found({ agent_id: "billing", agent_version: 2 })).toEqual([]);
    expect(await found({ statuses: ["idle", "terminated"] })).toEqual([idle.id]);
    expect(await found({ "created_at[gt]": idle.created_at })).toEqual([running.id]);
    expect(await found({ "created_at[lte]": idle.created_at, "created_at[gte]": "0000-01-01T00:00:00+23:00" })).toEqual(
      [idle.id],
    );
    expect(await found({ deployment_id: "depl_1" })).toEqual([]);
  });

  test("events page in both orders, are filtered, and a page of large ones is cut short without loss", async () => {
    const { sessions } = await newTenant();
    const { id } = await sessions.create(support);
    const large = Array(10).fill({ body: message("x".repeat(2 ** 20)) });
    const all = (await gateway.append(id, [...large, { body: { type: "agent.thinking" } }])).map((event) => event.id);
    const found = async (query: Parameters<typeof sessions.events.list>[1]) => {
      const pages = [];
      for await (const page of (await sessions.events.list(id, query)).iterPages()) pages.push(ids(page));
      return pages;
    };
    expect(await found({})).toEqual([all.slice(0, 8), all.slice(8)]);
    expect((await found({ order: "desc", limit: 4 })).flat()).toEqual(all.toReversed());
    expect(await found({ types: ["agent.thinking"] })).toEqual([all.slice(10)]);
    expect(await found({ "created_at[lt]": "2020-01-01T00:00:00Z" })).toEqual([[]]);
  });
});
