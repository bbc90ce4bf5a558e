import { sql } from "kysely";
import { beforeAll, describe, expect, test } from "vitest";
import { lockSession } from "../src/sessions/session.ts";
import { apply } from "../src/sessions/state/apply.ts";
import { COMPLETED, failure } from "../src/sessions/state/ending.ts";
import { gatewayAlone, message, support, type TestGateway } from "./support/gateway.ts";
import { addUser, databases } from "./support/index.ts";
import { waitAndGrant } from "./support/wait-and-grant.ts";

const titles = ({ data }) => data.map(({ title }) => title);

describe.each(databases)("on the %s database", (database) => {
  let gateway: TestGateway;
  let tenants = 0;
  beforeAll(async () => {
    gateway = await gatewayAlone(database);
  });

  async function person(user = "alice", tenant = `t${++tenants}`, roles = []) {
    const { client } = await addUser(gateway, { tenant, user, roles });
    const list = (query) => client.get("/v1/sessions", { query });
    async function open(title, ...bodies) {
      const { id } = await client.beta.sessions.create({ ...support, title });
      if (bodies.length > 0) await log(id, ...bodies);
      return id;
    }
    /** What a search finds, which is the same in both orders. */
    async function find(search: string) {
      const found = titles(await list({ search })).sort();
      expect(titles(await list({ search, order_by: "updated_at" })).sort()).toEqual(found);
      return found;
    }
    return { tenant, list, open, find };
  }
  const log = (id: string, ...bodies) =>
    gateway.append(
      id,
      bodies.map((body) => ({ body })),
    );

  test("sessions are paged by last activity in both directions, through ties and a session that moves meanwhile", async () => {
    const { tenant, list, open } = await person();
    const ids = [];
    for (const title of "abcde") ids.push(await open(title));
    await sql`update sessions set updated_at = '2026-01-01' where tenant_id = ${tenant}`.execute(gateway.db.queries);
    await log(ids[1], message("Again"));
    const query = { order_by: "updated_at", limit: 2 };
    expect(titles(await list({ ...query, order: "asc", limit: 5 }))).toEqual([..."acdeb"]);

    const first = await list(query);
    const second = await list({ ...query, page: first.next_page });
    expect([titles(first), first.prev_page, titles(second)]).toEqual([["b", "e"], null, ["d", "c"]]);
    expect(await list({ ...query, page: second.prev_page })).toMatchObject({
      data: [{ title: "b" }, { title: "e" }],
      prev_page: null,
    });
    await log(ids[2], message("Again"));
    expect(await list({ ...query, page: second.next_page })).toMatchObject({ data: [{ title: "a" }], next_page: null });

    await expect(list({ page: first.next_page })).rejects.toThrow("not a page cursor");
    await expect(list({ ...query, page: (await list({ limit: 1 })).next_page })).rejects.toThrow("not a page cursor");
  });

  test("each session has its last outcome and is found by it, whichever release ran it", async () => {
    const { tenant, list, open } = await person();
    const { queries, boss, transaction } = gateway.db;
    const change =
      (...changes) =>
      (id) =>
        transaction(async (tx) => apply(tx, boss, await lockSession(tx, tenant, id), ...changes));
    const events =
      (...bodies) =>
      (id) =>
        log(id, ...bodies);
    const call =
      (state, server = "app", finding = undefined) =>
      async (id) => {
        const key = `sevt_${id}`;
        await sql`insert into calls (session_id, tool_use_id, id, event_id, tenant_id, turn_id, requested_by, server, tool, input, effect, state)
          values (${id}, 'use', ${key}, ${key}, ${tenant}, gen_random_uuid(), 'alice', ${server}, 'pay', '{}', 'once', ${state})`.execute(
          queries,
        );
        if (finding)
          await sql`insert into unknown_calls (id, tenant_id, session_id, user_id, server, tool, started_at, outcome)
            values (${key}, ${tenant}, ${id}, 'alice', 'app', 'pay', now(), ${finding})`.execute(queries);
        await log(id, { type: "agent.mcp_tool_result", mcp_tool_use_id: key, content: [{ type: "text", text: "\0" }] });
      };
    const begin = change({ type: "begin", turnId: "t", message: { id: "m", sender: {} } });
    const end = (ending = COMPLETED, inbox = []) => change({ type: "end", ending, inbox });
    const wait = (type) => change({ type: "wait", stop: { type, event_ids: [] }, pinned: false });
    const interrupt = { type: "user.interrupt" };
    const handOff = change({ type: "hand off", inbox: [{ id: "m", type: "user.message" }] });
    const oldStart = events(message("Go"), { type: "session.status_running" });
    const oldEnd = (type) =>
      events({ type: "session.usage" }, { type: "session.status_idle", stop_reason: { type }, stop_details: null });
    const cases = {
      new: [null],
      "at work": [null, begin, end(failure("No.")), begin],
      plain: ["answered", begin, call("denied"), end({ ...COMPLETED, output: { note: "\0", stopped: true } })],
      "better the second time": ["answered", begin, call("failed"), end(), begin, end()],
      error: ["failed", begin, end(), begin, end(failure("No\0."))],
      "error, then a person": ["failed", begin, end(failure("No.")), handOff, change({ type: "hand back" })],
      declined: ["refused", begin, end({ stop: { type: "refusal" } })],
      stopped: ["interrupted", begin, end(COMPLETED, [{ id: "i", ...interrupt }])],
      "archived as it waited": [
        "interrupted",
        begin,
        end(),
        begin,
        wait("budget_reached"),
        change({ type: "archive" }),
      ],
      "tool, then a pause": [
        "tool_failed",
        begin,
        call("failed"),
        wait("budget_reached"),
        change({ type: "answer" }),
        end(),
      ],
      "tool between turns": ["tool_failed", begin, end(), call("failed"), begin, end()],
      "cut off": ["tool_unknown", begin, call("unknown"), end()],
      "cut off, and found done": ["answered", begin, call("unknown", "app", "succeeded"), end()],
      approval: ["waiting_for_person", (id) => waitAndGrant(gateway.db, id)],
      client: ["waiting_for_client", begin, call("started", "client"), wait("requires_action")],
      person: ["with_person", handOff],
      "old answer": ["answered", oldStart, oldEnd("end_turn"), events(interrupt)],
      "old error": ["failed", oldStart, oldEnd("retries_exhausted")],
      "old stop": ["interrupted", oldStart, events(interrupt), oldEnd("end_turn")],
    };
    for (const [title, [, ...steps]] of Object.entries(cases)) {
      const id = await open(title);
      for (const step of steps) await step(id);
    }

    const query = { include_archived: true, limit: 100, order: "asc" };
    const { data } = await list(query);
    expect(data.map(({ title, last_outcome }) => [title, last_outcome])).toEqual(
      Object.entries(cases).map(([title, [outcome]]) => [title, outcome]),
    );
    for (const order_by of ["created_at", "updated_at"]) {
      const filter = { ...query, order_by, limit: 3, last_outcomes: ["failed", "refused"] };
      const first = await list(filter);
      expect(titles(first)).toEqual(["error", "error, then a person", "declined"]);
      expect(titles(await list({ ...filter, page: first.next_page }))).toEqual(["old error"]);
    }
    expect(titles(await (await person("bob", tenant)).list({ last_outcomes: ["failed"] }))).toEqual([]);
  });

  test("an admin lists one user's sessions, and neither that nor a search shows anyone else more than their own", async () => {
    const alice = await person();
    const [bob, ada] = [await person("bob", alice.tenant), await person("ada", alice.tenant, ["admin"])];
    await alice.open("alice's", message("kettle"));
    await bob.open("bob's", message("kettle"));
    await (await person()).open("another tenant's", message("kettle"));
    expect(titles(await ada.list({ user: "bob" }))).toEqual(["bob's"]);
    expect(titles(await alice.list({ user: "bob", order_by: "updated_at" }))).toEqual([]);
    expect([await alice.find("kettle"), await ada.find("kettle")]).toEqual([["alice's"], ["alice's", "bob's"]]);
  });

  test("a search finds each word in a title or a message, in any case and script", async () => {
    const { open, find } = await person();
    await open("Возврат", message("Der Kessel aus der Straße"), {
      ...message("ΟΔΟΣΤΡΩΜΑ 发票"),
      type: "agent.message",
    });
    await open("Other", message("İSTANBUL\0 \ud800 οδός 𐐀 kessel"));
    await open(null);
    for (const search of ["вОЗВРАТ", "STRASSE", "STRAẞE", "οδος", "发票", " kessel  возв "])
      expect(await find(search), search).toEqual(["Возврат"]);
    for (const search of ["istanbul", "ΟΔΌΣ", "𐐨"]) expect(await find(search), search).toEqual(["Other"]);
    expect([await find("KESSEL"), await find("istanbul straße")]).toEqual([["Other", "Возврат"], []]);
    expect(await find(" ")).toHaveLength(3);
  });

  test("what is searched for is plain text, and so is what is searched", async () => {
    const { list, open, find } = await person();
    const odd = ["100%", "a_b", "(x|y)*", "C:\\dir", '"hi"', "';--", "[^a]{2}$"];
    await open("odd", message(odd.join(" ")));
    await open("plain", message("one\nwo\0 axb"), { type: "agent.thinking", content: message("musing").content });
    for (const search of [...odd, "%", "\\"]) expect(await find(search), search).toEqual(["odd"]);
    for (const search of [".*", "type", "text", "message", "nwo", "0000", "musing"])
      expect(await find(search), search).toEqual([]);
    await expect(list({ search: "a ".repeat(11) })).rejects.toThrow("at most 10 words");
    expect(await find("s".repeat(200))).toEqual([]);
  });
});
