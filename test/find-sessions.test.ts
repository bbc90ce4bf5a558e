import { sql } from "kysely";
import { beforeAll, describe, expect, test } from "vitest";
import { gatewayAlone, message, support, type TestGateway } from "./support/gateway.ts";
import { addUser, databases } from "./support/index.ts";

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
