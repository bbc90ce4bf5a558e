import { once } from "node:events";
import { beforeAll, describe, expect, test } from "vitest";
import { userPath } from "../src/clients/user-path.ts";
import { runProgram } from "./support/command.ts";
import { filesHolding, tablesHolding } from "./support/everything-stored.ts";
import {
  addUser,
  cliCommand,
  connect,
  databases,
  decide,
  faultsIn,
  inProcess,
  message,
  obey,
  openRunner,
  openSession,
  order,
  query,
  say,
  toTurn,
  until,
} from "./support/index.ts";

const tool = (run, more = {}) => ({ description: "A tool.", input: { type: "object" }, run, ...more });
const model = "claude-sonnet-5-6";

describe.each(databases)("on the %s database", (database) => {
  let server;
  let operator;
  const running = new Set();
  beforeAll(async () => {
    const tools = {
      note: tool(() => "Noted."),
      refund: tool(() => "Refunded.", { approval: { by: "manager" } }),
      mail: tool(() => "Sent.", { approval: {} }),
      // It has its effect although it is told to stop.
      slow: tool(async (_, call) => {
        running.add(call.session.id);
        await once(call.signal, "abort");
        return "Paid.";
      }),
    };
    const desk = { model, tools, builtins: { bash: "allow" }, memory: "user" };
    server = await inProcess({ agents: { desk, crew: { model, lifecycle: "multi-agent" } } });
    server.model.script(obey);
    operator = connect(server.url, server.operatorKey);
  });

  const path = (tenant: string, user: string) => `/v1/tenants/${tenant}/${userPath(user)}`;
  const tables = (...words) => tablesHolding((statement) => query(server.databaseUrl, statement), ...words);
  const audit = async (client, filter = {}) =>
    (await client.get("/v1/audit", { query: { order: "asc", limit: 100, ...filter } })).data;

  test("a user is exported, then erased while their tool runs, and nothing stored holds their id or address", async () => {
    const [mark, email] = ["zq7ann", "ann.private@example.org"];
    const user = `安 "o'b"/%41 ${mark}`;
    const boss = (await addUser(server, { tenant: "acme", user: "boss", roles: ["admin", "manager"] })).client;
    const bob = (await addUser(server, { tenant: "acme", user: "bob" })).client;
    const keyed = (key: string) => ({ headers: { "idempotency-key": key } });
    const { key } = await operator.post("/v1/tenants/acme/keys", { body: { user }, ...keyed(`mint ${mark}`) });
    const ann = connect(server.url, key);

    const upload = (client, text: string, options = {}) =>
      client.beta.files.upload({ file: new File([text], "a.txt") }, options);
    // The second is a retry, whose content is stored before it is found to be one.
    for (const _ of [1, 2]) await upload(ann, `Write to ${email}`, keyed("upload"));
    await upload(ann, "Terms that both have");
    const bobs = await upload(bob, "Terms that both have");

    const gone = await openSession(ann, "desk");
    await gone.post(order(["refund", { to: email }]));
    const [asked] = await gone.waiting();
    await boss.post(`/v1/approvals/${asked}`, { body: { result: "allow" }, ...keyed("decision") });
    await gone.nth("session.status_idle", 2);
    await ann.beta.sessions.delete(gone.id);

    const session = await openRunner(ann, "desk", { title: email });
    await session.sh(
      `for d in . ../outputs /mnt/session/outputs ../../memory /mnt/memory; do echo ${email} > $d/me; done; true`,
    );
    await ann.post(`/v1/sessions/${session.id}/fork`);
    await session.post(order(["mail", { to: email }]));
    await decide(ann, (await session.waiting(2))[0], { result: "allow", remember: "input" });
    await session.nth("session.status_idle", 3);
    await boss.post(`/v1/sessions/${session.id}`, { body: { metadata: { email } }, ...keyed("update") });
    await openSession(ann, "crew", { team: email });
    await session.post(order(["slow", { to: email }]), message(`Queued for ${email}`));
    await until(() => running.has(session.id));

    const held = await boss.get(`${path("acme", user)}/export`);
    expect(held).toMatchObject({
      user,
      keys: [{ roles: [], label: null, ending: expect.any(String) }],
      grants: [{ tool: "mail", input: { to: email } }],
      uploads: [{ content: `Write to ${email}` }, { content: "Terms that both have" }],
      memory: [{ path: "me", content: `${email}\n` }],
      teams: [{ name: email }],
      sessions: [{ id: session.id, title: email, approvals: [{ status: "allowed" }] }, {}, {}],
    });
    for (const part of ["events", "calls", "transcripts", "files"])
      expect(JSON.stringify(held.sessions[0][part]), part).toContain(email);
    expect(held.usage.map((row) => row.session).sort()).toEqual([gone.id, session.id].sort());
    expect(held.audit).toContainEqual(expect.objectContaining({ action: "approval.decided", session_id: gone.id }));
    const [{ hash }] = await query(server.databaseUrl, "select hash from tenantry.api_keys order by position desc");
    for (const secret of [hash, key, bobs.id]) expect(JSON.stringify(held)).not.toContain(secret);
    expect(await audit(boss, { action: "user.exported" })).toMatchObject([{ actor: "boss", user }]);

    expect(await tables(mark, email)).toEqual(
      expect.arrayContaining([
        ...["api_keys", "approvals", "audit_records", "calls", "deleted_sessions", "events", "exchanges", "files"],
        ...["grants", "idempotency_keys", "model_requests", "sessions", "transcript_entries", "trees"],
      ]),
    );
    expect(await tables(session.id)).toContain("job");
    await query(server.databaseUrl, "analyze");
    const places = database === "embedded" ? ["blobs", "database/base", "database/pg_wal"] : [];
    await query(server.databaseUrl, "checkpoint");
    for (const place of ["sessions", ...places])
      expect(filesHolding(server.data, email).join(), place).toContain(`${place}/`);
    const { head, records } = await boss.get("/v1/audit/verify");
    const [spent] = (await boss.get("/v1/usage")).data;

    const erasure = await boss.delete(path("acme", user));
    expect(erasure).toMatchObject({ status: "done" });
    expect(filesHolding(server.data, mark, email)).toEqual([]);
    expect(await tables(mark, email)).toEqual([]);
    expect(await tables(session.id)).not.toContain("job");

    const verified = await boss.get("/v1/audit/verify", { query: { head } });
    expect([verified.ok, verified.records > records]).toEqual([true, true]);
    expect(await audit(boss, { tool: "slow", action: "call.finished" })).toMatchObject([
      { actor: erasure.id, outcome: "succeeded", input: null, erased: erasure.id },
    ]);
    expect(await audit(boss, { action: "user.erased" })).toMatchObject([
      { actor: "boss", erasure_id: erasure.id, subject: erasure.subject },
    ]);
    expect((await boss.get("/v1/usage?group_by=user")).data).toMatchObject([
      { user: erasure.id, cost_usd: spent.cost_usd },
    ]);
    await expect(ann.beta.sessions.list()).rejects.toMatchObject({ status: 401 });
    expect(await (await bob.beta.files.download(bobs.id)).text()).toBe("Terms that both have");

    // Checking on it writes nothing back, and the id can start afresh.
    const after = await boss.get(`${path("acme", user)}/export`);
    expect(after).toMatchObject({ erasures: [erasure], sessions: [], uploads: [], memory: [], usage: [], audit: [] });
    expect(await tables(mark)).toEqual([]);
    const again = await openRunner((await addUser(server, { tenant: "acme", user })).client, "desk");
    expect(await again.sh("cat ../../memory/me /mnt/memory/me 2>/dev/null; echo nothing")).toBe("nothing");
  });

  test("an admin erases themself from another user's sessions, which go on unbroken", async () => {
    server.model.requests.length = 0;
    const user = "zq7max";
    const max = await addUser(server, { tenant: "beta", user, roles: ["admin", "manager"] });
    const eve = (await addUser(server, { tenant: "beta", user: "eve", roles: ["admin", "manager"] })).client;
    const bob = (await addUser(server, { tenant: "beta", user: "bob" })).client;
    const forBob = { headers: { "tenantry-user": "bob" } };
    const session = await openSession(bob, "desk");
    const send = (event, options = {}) =>
      max.client.beta.sessions.events.send(session.id, { events: [event] }, options);

    await session.post(order(["mail", { to: "bob's friend" }]));
    await decide(max.client, (await session.waiting())[0], { result: "allow", remember: "tool" });
    await session.nth("session.status_idle", 2);
    await send(order(["refund", { amount: 1 }]), forBob);
    const [pending] = await session.waiting(3);
    await send(message("From the admin"));
    await send(message("From Bob, through the admin"), forBob);
    const schedule = { agent: "desk", environment_id: "default", initial_events: [message("Report")] };
    await max.client.beta.deployments.create({ name: "Theirs", ...schedule });
    await eve.beta.deployments.create({ name: "Eve's", metadata: { user }, ...schedule });

    const held = await eve.get(`${path("beta", user)}/export`);
    expect(held.deployments).toMatchObject([{ name: "Theirs" }]);
    expect(JSON.stringify(held.sent_to_others)).toContain("From the admin");
    expect(JSON.stringify(held)).not.toMatch(/bob's friend|From Bob/);
    expect(await tables(user)).toEqual(expect.arrayContaining(["approvals", "events", "grants", "sessions"]));

    const env = { TENANTRY_URL: server.url, TENANTRY_KEY: max.key };
    const erase = (...more) => runProgram([...cliCommand, "users", "erase", "beta", user, ...more], { env });
    const { id: alias } = JSON.parse((await erase("--json")).out);
    // Another admin wrote it there.
    expect(await tables(user)).toEqual(["records"]);
    expect((await eve.beta.deployments.list()).data).toMatchObject([{ name: "Eve's" }]);

    await expect(decide(eve, pending)).rejects.toMatchObject({ status: 409 });
    await session.nth("session.status_idle", 5);
    expect(toTurn(await say(bob, session.id, "Still there?"))).toMatchObject({ text: "Done." });
    expect(JSON.stringify(server.model.requests.at(-1))).toContain("From Bob, through the admin");
    expect(JSON.stringify(server.model.requests)).not.toContain("From the admin");
    expect(faultsIn(server.model.requests)).toEqual([]);
    expect((await bob.get("/v1/grants")).data).toMatchObject([{ user: "bob", granted_by: alias }]);
    expect(await audit(eve, { action: "approval.decided" })).toMatchObject([
      { actor: alias, input: { to: "bob's friend" } },
    ]);
    expect(await audit(eve, { action: "user.erased" })).toMatchObject([{ actor: alias }]);
    expect(await eve.get("/v1/audit/verify")).toMatchObject({ ok: true });

    const exported = await runProgram([...cliCommand, "users", "export", "beta", "bob"], {
      env: { ...env, TENANTRY_KEY: server.operatorKey },
    });
    expect(JSON.parse(exported.out)).toMatchObject({ user: "bob", sessions: [{ id: session.id }] });
  });
});
