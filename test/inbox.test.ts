// The inbox's routes, on a gateway with no worker. test/system/console-inbox.test.ts has it behind real turns.
import { toFile } from "@anthropic-ai/sdk";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { sql } from "kysely";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { askForApproval } from "../src/gate/approvals/ask.ts";
import { openCall } from "../src/gate/ledger/ledger.ts";
import { startGateway } from "../src/gateway/start-gateway.ts";
import { followInbox } from "../src/gateway/stream/follow-inbox.ts";
import { Metrics } from "../src/telemetry/metrics.ts";
import { reachOf } from "../src/tenants/reach.ts";
import { gatewayAlone, message, support } from "./support/gateway.ts";
import { addUser, connect, databases, decide, defer, until } from "./support/index.ts";
import { startIssuer } from "./support/issuer.ts";
import { statusOf } from "./support/till.ts";

describe.each(databases)("on %s", (database) => {
  let gateway, issuer;
  let shops = 0;
  beforeAll(async () => {
    issuer = await startIssuer();
    const agent = { model: "claude-sonnet-5-6", handoff: { to: "support" } };
    gateway = await gatewayAlone(database, { auth: issuer.auth, agents: { support: agent, billing: agent } });
  });

  /** Has a call wait, as a worker would. Gives the approval's id. */
  const ask = (session_id: string, { tool = "refund", ...terms } = {}) =>
    gateway.db.transaction(async (tx) => {
      const session = await tx.selectFrom("sessions").selectAll().where("id", "=", session_id).executeTakeFirst();
      const [id, user] = [crypto.randomUUID(), session.user_id];
      const call = await openCall(tx, {
        ...{ id, tool_use_id: id, turn_id: id, tenant_id: session.tenant_id, session_id, requested_by: user },
        ...{ server: "app", tool, input: { amount: 5 }, effect: "once" },
      });
      const requirement = { rule: "rules[0]", reason: "A secret rule.", roles: ["manager"], people: 1, ...terms };
      const asking = { session, sender: { user }, requirement, presentation: {}, roots: [] };
      return askForApproval({ tx, audit: async () => {} }, call, {
        ...asking,
        ruling: { agent: session.agent_id, requirements: [], signatures: [] },
      });
    });

  async function openShop() {
    const tenant = `shop${++shops}`;
    const as = async (user: string, ...roles: string[]) => (await addUser(gateway, { tenant, user, roles })).client;
    const [ann, max] = [await as("ann"), await as("max", "manager")];
    const open = async (client = ann, agent = "support") =>
      (await client.beta.sessions.create({ ...support, agent })).id;
    return { tenant, as, ann, max, open, session: await open() };
  }
  const staff = async (roles: object) =>
    connect(gateway.url, await issuer.token({ sub: "sam", org_id: Object.keys(roles), roles }));
  const list = async (client, query = {}) => (await client.get("/v1/approvals", { query })).data;
  const ids = async (client, query = {}) => (await list(client, query)).map(({ id }) => id);
  const count = (client, query = {}) => client.get("/v1/approvals/count", { query });

  /** `next()` gives the stream's next event, or undefined once it has ended. */
  async function listen({ apiKey }, query = "", url = gateway.url) {
    const { body } = await fetch(`${url}/v1/inbox/stream${query}`, { headers: { "x-api-key": apiKey } });
    const frames = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
    defer(() => frames.cancel().catch(() => {}));
    const next = async () => {
      const { value } = await frames.read();
      return value && (value.event === "ping" ? next() : JSON.parse(value.data));
    };
    /** A change is told twice if a look finds it just before its notice comes, so this reads on. */
    const reaches = async (counts: object) => {
      const event = await next();
      if (!Object.entries(counts).every(([name, value]) => event[name] === value)) await reaches(counts);
    };
    return { next, reaches, first: await next() };
  }

  test("the count is true past a page, and filters take a name in any letter case", async () => {
    const { as, max, open, session } = await openShop();
    for (let n = 0; n < 21; n++) await ask(session);
    const other = await ask(await open(await as("Σοφία"), "billing"), { tool: "credit" });
    await ask(session, { roles: ["legal"] });
    await decide(max, await ask(session, { people: 2 }));
    expect(await count(max, { status: "pending" })).toEqual({ count: 23, can_decide: 22 });
    expect(await count(await as("ada", "admin"))).toEqual({ count: 24, can_decide: 0 });
    for (const query of [
      { tool: "CREDIT" },
      { agent: "Billing" },
      { requested_by: "ΣΟΦΊΑ".normalize("NFD") },
      { ids: [other] },
    ])
      expect([await ids(max, query), (await count(max, query)).count]).toEqual([[other], 1]);
    expect(await ids(max, { tool: "cred.." })).toEqual([]);
  });

  test("an inbox across tenants finds one by its name, and uses up no tenant's rate", async () => {
    const [quiet, busy] = [await openShop(), await openShop()];
    const settings = { name: 'Café "Zürich"', limits: { requests_per_minute: 2 } };
    const [id] = [await ask(quiet.session), await ask(busy.session)];
    await gateway.operator.post(`/v1/tenants/${quiet.tenant}`, { body: settings });
    const sam = await staff({ [quiet.tenant]: ["manager"], [busy.tenant]: ["manager"] });
    for (const tenant of ['CAFÉ "zürich"', quiet.tenant.toUpperCase(), settings.name])
      expect(await ids(sam, { tenants: "all", tenant })).toEqual([id]);
    const statuses = [];
    for (const _ of [1, 2, 3])
      statuses.push(await statusOf(list(quiet.max.withOptions({ maxRetries: 0 }), { tenants: "all" })));
    expect(statuses).toEqual([200, 200, 429]);
  });

  test("the history is paged by the order of decisions, and says who edited what", async () => {
    const { as, max, session } = await openShop();
    const mia = await as("mia", "manager");
    const terms = { editable: ["amount"] };
    const [first, second, third] = [
      await ask(session, { ...terms, people: 2 }),
      await ask(session),
      await ask(session, terms),
    ];
    await ask(session);
    await decide(max, second, { result: "deny", deny_message: "No\0" });
    await decide(mia, third, { result: "allow", input: { amount: { by: "max", text: "\0\\u0000" } } });
    await decide(max, first, { result: "allow", input: { amount: 3 } });
    await decide(mia, first);
    const query = { status: "closed", order_by: "closed_at" };
    const page = await max.get("/v1/approvals", { query: { ...query, limit: 2 } });
    expect(page.data).toMatchObject([
      { id: first, original_input: { amount: 5 }, edited_input: { amount: 3 } },
      { id: third, original_input: { amount: 5 } },
    ]);
    expect(await ids(max, { ...query, page: page.next_page })).toEqual([second]);
    expect(await ids(max, { ...query, decided_by: "max" })).toEqual([first, second]);
    await expect(decide(mia, second)).rejects.toThrow(/^409 .*already denied by max\./);
    await expect(decide(mia, first, { result: "deny" })).rejects.toThrow(/^409 .*already allowed by max and mia\./);
  });

  test("staff have one inbox, by the roles that they hold in each tenant, less where they are suspended", async () => {
    const shops = [await openShop(), await openShop(), await openShop(), await openShop()];
    const [a, b, c] = shops.map(({ tenant }) => tenant);
    const [inA, inB, inC, elsewhere] = await Promise.all(shops.map(({ session }) => ask(session)));
    const legal = await ask(shops[0].session, { roles: ["legal"] });
    const sam = await staff({ [a]: ["manager"], [b]: ["admin"], [c]: ["legal"] });
    const all = { tenants: "all" };
    const one = (id: string, query = all) => sam.get(`/v1/approvals/${id}`, { query });
    expect(await ids(sam)).toEqual([inA]);
    expect((await ids(sam, all)).sort()).toEqual([inA, inB].sort());
    expect(await list(sam, { ...all, tenant: b.toUpperCase() })).toMatchObject([
      { tenant: { id: b, name: b }, can_decide: false, can_reassign: true },
    ]);
    expect(await one(inA)).toMatchObject({ can_decide: true, can_reassign: false });
    expect(await count(sam, all)).toEqual({ count: 2, can_decide: 1 });
    const asked = [one(inB), one(inB, {}), one(inC), one(legal), one(elsewhere)];
    expect(await Promise.all(asked.map(statusOf))).toEqual([200, 404, 403, 403, 404]);

    const stream = await listen(sam, "?tenants=all");
    await gateway.operator.post(`/v1/tenants/${b}/users/sam/suspension`, { body: {} });
    expect(await stream.next()).toEqual(stream.first);
    expect([await ids(sam, all), await statusOf(one(inB))]).toEqual([[inA], 403]);
  });

  test("another gateway's stream tells of a request, a message, a decision, a handoff and a deletion, and ends with its key", async () => {
    const { tenant, as, ann, open, session } = await openShop();
    const other = await startGateway({ ...gateway.options, metrics: new Metrics() });
    defer(other.close);
    const sam = await as("sam", "manager", "support");
    const { first, next, reaches } = await listen(sam, "", other.url);
    expect(first).toEqual({ type: "inbox", approvals: 0, handoffs: 0 });
    const id = await ask(session);
    await reaches({ approvals: 1 });
    await gateway.append(session, [{ body: message("Do not refund") }]);
    await reaches({ approvals: 1 });
    expect((await sam.get(`/v1/approvals/${id}`)).conversation).toMatchObject({ messages_since: 1 });
    await expect(decide(sam, id, { result: "allow", messages_seen: 0 })).rejects.toThrow(
      /409.*A message has been sent/,
    );
    await ann.post(`/v1/sessions/${await open()}/handoff`, { body: {} });
    await decide(sam, id, { result: "deny", messages_seen: 0 });
    await reaches({ approvals: 0, handoffs: 1 });
    // Only a notice tells of this, since nothing that is open changes.
    await ann.beta.sessions.delete(session);
    await reaches({ approvals: 0, handoffs: 1 });
    const [key] = (await gateway.operator.get(`/v1/tenants/${tenant}/keys`)).data;
    await gateway.operator.delete(`/v1/tenants/${tenant}/keys/${key.id}`);
    await until(async () => (await next()) === undefined);
  });

  test("a stream says nothing of what is another's, and tells those who gain and lose a request", async () => {
    const [shop, next, suspending] = [await openShop(), await openShop(), await openShop()];
    await gateway.operator.post(`/v1/tenants/${suspending.tenant}/users/sam/suspension`, { body: {} });
    const roles = { [shop.tenant]: ["legal"], [next.tenant]: ["manager"], [suspending.tenant]: ["legal"] };
    const streams = [await listen(await staff(roles), "?tenants=all"), await listen(shop.max)];
    await ask(next.session, { roles: ["legal"] });
    await ask(suspending.session, { roles: ["legal"] });
    // By the time that max has heard of two changes, the other stream has had its turn to speak.
    for (const approvals of [1, 2]) {
      await ask(shop.session);
      await streams[1].reaches({ approvals });
    }
    await sql`update approvals set roles = '{legal}' where tenant_id = ${shop.tenant}`.execute(gateway.db.queries);
    expect(await streams[0].next()).toMatchObject({ approvals: 2 });
    await streams[1].reaches({ approvals: 0 });
  });

  test("a change whose notice is lost is found by the next look", async () => {
    const { tenant, session } = await openShop();
    const principal = { tenant, user: "max", roles: ["manager"] };
    const [deaf, stop] = [{ queries: gateway.db.queries, listen: () => () => {} }, new AbortController()];
    const frames = followInbox(
      deaf,
      { principal, reach: reachOf(principal) },
      async () => true,
      stop.signal,
      expect.fail,
    );
    defer(() => stop.abort());
    await frames.next();
    expect((await frames.next()).value).toContain('"approvals":0');
    await ask(session);
    // An hour passes at each reading of the clock.
    let now = performance.now();
    const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 3_600_000));
    expect((await frames.next().finally(() => clock.mockRestore())).value).toContain('"approvals":1');
  });

  test("an approver opens a conversation's attachments while its request waits, and no other file", async () => {
    const { as, ann, max, session } = await openShop();
    const upload = async () => (await ann.beta.files.upload({ file: await toFile(Buffer.from("Kettle"), "a.txt") })).id;
    const [shown, mounted, unsent] = [await upload(), await upload(), await upload()];
    const content = [
      { type: "document", source: { type: "file", file_id: shown } },
      { type: "text", text: `"file_id":"${unsent}"` },
    ];
    await gateway.append(session, [{ body: { type: "user.message", content } }]);
    await ann.beta.sessions.resources.add(session, { type: "file", file_id: mounted });
    const statuses = (client) =>
      Promise.all([shown, mounted, unsent].map((file) => statusOf(client.beta.files.download(file))));
    const id = await ask(session);
    expect([await statuses(max), await statuses(await as("lee", "legal"))]).toEqual([
      [200, 200, 404],
      [404, 404, 404],
    ]);
    expect(await statusOf(max.beta.files.delete(shown))).toBe(404);
    await decide(max, id);
    expect(await statuses(max)).toEqual([404, 404, 404]);
  });

  test("a requester reads their own approval as its events tell it, and still cannot decide it", async () => {
    const { as, ann, session } = await openShop();
    const id = await ask(session, { editable: ["amount"], expiresMs: 1e7, escalate: { afterMs: 1e6, to: ["secret"] } });
    await (await as("ada", "admin")).post(`/v1/approvals/${id}/reassign`, { body: { roles: ["secret"] } });
    const own = await ann.get(`/v1/approvals/${id}`);
    expect(own).toMatchObject({ status: "pending", input: { amount: 5 }, roles: ["manager"], can_decide: false });
    expect(own).toMatchObject({ rule: "", editable: [], expires_at: null, escalates_at: null });
    expect(JSON.stringify(own)).not.toContain("secret");
    const bob = await as("bob");
    const refused = [decide(ann, id), bob.get(`/v1/approvals/${id}`)];
    expect([await Promise.all(refused.map(statusOf)), await ids(ann)]).toEqual([[403, 403], []]);
  });
});
