// The runner, with a fake process. The database, the gate and the model proxy's logic are real.
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { fakeWorker } from "../../../test/support/fake-worker.ts";
import { confirm, conversation, message, obey, order } from "../../../test/support/session.ts";
import { until } from "../../../test/support/until.ts";
import { defineTool } from "../../config/define.ts";
import { notify } from "../../db/notices.ts";
import { DELETIONS_TOPIC, streamTopic } from "../../sessions/topics.ts";
import { MAX_STARTING } from "../pool/start-line.ts";

const INTERRUPT = { type: "user.interrupt" };
const dropped = () => Object.assign(new Error("terminating connection"), { code: "57P01" });

let worker;
let refunds = 0;
let ruleFails = 0;
let parsing = async () => {};
beforeAll(async () => {
  const input = z.object({ amount: z.number() }).refine(() => parsing().then(() => true));
  const refund = defineTool({
    description: "Refunds.",
    input,
    approval: { editable: ["amount"] },
    run: () => ++refunds,
  });
  const agent = { model: "claude-sonnet-5-6", tools: { refund } };
  const rule = () => (ruleFails-- > 0 ? Promise.reject(new Error("Its database is down.")) : undefined);
  worker = await fakeWorker({
    rules: [rule],
    agents: { warm: agent, sleepy: { ...agent, sleepAfter: "0s" }, wakeful: { ...agent, sleepAfter: "10m" } },
  });
  worker.model.script(obey);
});

/** What the test has held up is let go when it ends. */
const holds = [];
function hold() {
  const held = { count: 0 };
  const released = new Promise((release) => (held.release = () => release(undefined)));
  holds.push(held);
  held.wait = () => {
    held.count++;
    return released;
  };
  return held;
}
afterEach(() => {
  for (const name of Object.keys(worker.hooks)) delete worker.hooks[name];
  for (const { release } of holds.splice(0)) release();
  [refunds, ruleFails] = [0, 0];
  worker.model.script(obey);
});

const faults = async (where: string) =>
  (await worker.metrics.faults.get()).values.find(({ labels }) => labels.where === where)?.value ?? 0;
const errorsOf = async (session) => (await session.events("session.error")).map(({ error }) => error);
const charged = (session) =>
  worker.run(`select output_tokens, estimated from model_requests where session_id = '${session.id}'`);

async function started(agent = "warm", tenant?: string) {
  const session = await worker.open(agent, tenant);
  await session.post(message("Hello"));
  await session.idle();
  return session;
}

async function parked() {
  const session = await worker.open("sleepy");
  await session.post(order(["refund", { amount: 5 }]));
  const [id] = (await session.idle()).event_ids;
  await until(async () => (await session.row()).holder === null);
  return { ...session, approve: (more = {}) => session.post(confirm(id, "allow", more)) };
}

/** Makes the next statements that match fail as a dropped connection does: before they run, or after. */
function drop(pattern: RegExp, { times = 1, after = false } = {}) {
  const seen = { left: times };
  worker.hooks.query = async (text, run) => {
    if (!pattern.test(text) || seen.left <= 0) return run();
    seen.left--;
    if (after) await run();
    throw dropped();
  };
  return seen;
}

describe("a follow-up", () => {
  test.each([
    ["no limit", "acme", "{}"],
    ["a limit on its turns", "limited", '{"concurrent_turns": 2}'],
  ])("for a tenant with %s is three commits, and stores its whole transcript", async (_, tenant, limits) => {
    const session = await started("warm", tenant);
    await worker.run(`update tenants set limits = '${limits}' where id = '${tenant}'`);
    const writes = [];
    worker.hooks.query = async (text, run) => {
      const result = await run();
      const isWrite = /\b(insert into|update|delete from) "?(sessions|events|transcript|journal|model_req)/.test(text);
      if (isWrite && (result.rows.length > 0 || result.affectedRows > 0)) writes.push(text);
      return result;
    };
    await session.post(message("Again"));
    await session.nth("session.status_idle", 2);

    expect(writes).toHaveLength(3);
    expect((await session.events()).slice(7).map(({ type }) => type)).toEqual([
      ...["user.message", "session.status_running", "span.model_request_start", "agent.message"],
      ...["span.model_request_end", "session.usage", "session.status_idle"],
    ]);
    const ofSession = `transcript_id = (select id from transcripts where session_id = '${session.id}')`;
    expect(await worker.run(`select from transcript_entries where ${ofSession}`)).toHaveLength(4);
  });

  test("tells streams of its model request at once, under the id that it is stored with", async () => {
    const [session, answer, heard] = [await started(), hold(), []];
    const unlisten = worker.db.listen(streamTopic(session.id), (notice) => heard.push(JSON.parse(notice)));
    worker.model.script(() => answer.wait().then(() => "Done."));
    await session.post(message("Again"));
    const early = await until(() => heard.find(({ kind }) => kind === "early"));
    unlisten();
    // A slow request's start is stored meanwhile, for those who poll.
    expect((await session.nth("span.model_request_start", 2)).id).toBe(early.id);
    answer.release();
    expect((await session.nth("span.model_request_end", 2)).model_request_start_id).toBe(early.id);
    expect(await session.events("span.model_request_start")).toHaveLength(2);
  });

  test("that is sent during a turn gets the next one, from the same process", async () => {
    const [session, answer] = [await started(), hold()];
    const count = worker.processes.length;
    worker.model.script(({ prompt }) => answer.wait().then(() => `Heard ${prompt}`));
    await session.post(message("one"));
    await until(() => answer.count);
    await session.post(message("two"));
    answer.release();
    await session.idle(3);
    expect((await session.events("agent.message")).map(({ content }) => content[0].text).slice(1)).toEqual([
      "Heard one",
      "Heard two",
    ]);
    expect(worker.processes).toHaveLength(count);
  });

  test("that has been resumed is reported done only once its whole transcript is stored", async () => {
    const session = await parked();
    const lastWords = `select from transcript_entries where entry::text like '%Last words%'`;
    worker.model.script(() => "Last words");
    // As on a worker that is killed at that moment, nothing is stored after the end.
    let ended = false;
    worker.hooks.query = (text, run) => {
      ended ||= /delete from journal/.test(text);
      return ended && /insert into transcript_entries/.test(text) && !/delete from journal/.test(text)
        ? Promise.reject(dropped())
        : run();
    };
    await session.approve();
    await session.idle(2);
    expect(await worker.run(lastWords)).toHaveLength(1);
  });

  test("ends once when its last commit takes effect but is reported as failed", async () => {
    const session = await started();
    const seen = drop(/delete from journal/, { after: true });
    await session.post(message("Again"));
    await session.idle(2);
    await session.post(message("And again"));
    await session.idle(3);
    expect([seen.left, (await session.events("session.usage")).length]).toEqual([0, 3]);
  });
});

describe("stored files that cannot be read", () => {
  test.each([
    ["is damaged", async () => Buffer.from("garbage")],
    ["lies in a store that is down", () => Promise.reject(new Error("503"))],
  ])("an attachment that %s ends its turn after five attempts, and the session goes on", async (_, reading) => {
    const session = await worker.open("warm");
    worker.hooks.reading = reading;
    await session.post(await session.attach("Terms"));
    expect(await session.idle()).toEqual({ type: "retries_exhausted" });
    const errors = await errorsOf(session);
    expect(errors.map(({ retry_status }) => retry_status.type)).toEqual([...Array(4).fill("retrying"), "exhausted"]);
    expect(errors[4].message).toMatch(/files.*cannot be read.*5 attempts/);

    await session.post(message("Hello"));
    expect(await session.idle(2)).toEqual({ type: "end_turn" });
    expect(conversation(worker.model.requests.at(-1))).toEqual([expect.stringContaining("left out"), "user: Hello"]);
  });

  test("a store that comes back costs the turn nothing", async () => {
    const session = await worker.open("warm");
    let failures = 2;
    worker.hooks.reading = () => (failures-- > 0 ? Promise.reject(new Error("503")) : undefined);
    await session.post(await session.attach("The terms"));
    expect(await session.idle()).toEqual({ type: "end_turn" });
    expect(JSON.stringify(worker.model.requests.at(-1).body)).toContain("The terms");
  });

  test.each(["reading", "starting"])(
    "a turn that hangs while %s holds no lock, and an interrupt ends it",
    async (hook) => {
      const [session, store] = [await worker.open("warm"), hold()];
      worker.hooks[hook] = store.wait;
      await session.post(await session.attach("Terms"));
      await until(() => store.count);
      await session.post(INTERRUPT);
      expect(await session.idle()).toEqual({ type: "end_turn" });
      expect(await session.events("agent.message")).toEqual([]);

      store.release();
      await session.post(message("Hello"));
      await session.idle(2);
      expect(conversation(worker.model.requests.at(-1)).at(-1)).toBe("user: Hello");
      expect(worker.processes.filter(({ alive, lease }) => alive && lease.session.id === session.id)).toHaveLength(1);
    },
  );

  test("sessions that hang hold up no other, of their tenant or of another", async () => {
    const store = hold();
    worker.hooks.starting = ({ agent_id }) => agent_id === "sleepy" && store.wait();
    for (let n = 0; n <= MAX_STARTING; n++) await (await worker.open("sleepy")).post(message("Hello"));
    await until(() => store.count > MAX_STARTING);
    for (const tenant of ["acme", "globex"])
      expect(await (await started("warm", tenant)).events("agent.message")).toHaveLength(1);
  });

  test("a message that comes while the last process's files are being stored can be interrupted, and the next is answered", async () => {
    const [session, store] = [await worker.open("sleepy"), hold()];
    worker.hooks.stopping = store.wait;
    await session.post(message("Hello"));
    await session.idle();
    await until(() => store.count);
    await session.post(message("Never mind"), INTERRUPT);
    await session.idle(2);
    await session.post(message("Again"));
    store.release();
    await session.idle(3);
    expect(await session.events("agent.message")).toHaveLength(2);
  });
});

describe("a fault is no verdict", () => {
  test.each([
    ["the wake's own transaction", /delete from transcript_entries/],
    ["the gate's first read", /from "approvals"/],
    ["the record of the verdict", /insert into audit_heads/],
    ["the start of the call", /update "calls"/],
  ])("an approved call runs once although the connection drops at %s", async (_, statement) => {
    const session = await parked();
    const start = hold();
    worker.hooks.starting = start.wait;
    const early = statement.test("delete from transcript_entries") && drop(statement);
    await session.approve();
    await until(() => start.count);
    const seen = early || drop(statement);
    start.release();
    expect(await session.idle(2)).toEqual({ type: "end_turn" });
    expect([seen.left, refunds]).toEqual([0, 1]);
    expect(await session.events("agent.mcp_tool_result")).toMatchObject([{ is_error: false }]);
  });

  test("a rule that fails for a moment does not deny an approved call, and one that keeps failing does", async () => {
    const [lucky, unlucky] = [await parked(), await parked()];
    const before = await faults("gate");
    ruleFails = 1;
    await lucky.approve();
    await lucky.idle(2);
    expect([refunds, await faults("gate")]).toEqual([1, before + 1]);
    const [thrown, fault] = worker.logged.filter(({ session }) => session === lucky.id);
    expect(thrown).toMatchObject({
      rule: "rules[0]",
      call: expect.any(String),
      err: { message: "Its database is down." },
    });
    expect(fault).toMatchObject({
      where: "gate",
      err: { message: expect.stringContaining("rules[0] failed") },
    });

    ruleFails = 100;
    await unlucky.approve();
    expect(await unlucky.idle(2)).toEqual({ type: "end_turn" });
    expect([refunds, (await unlucky.events("agent.mcp_tool_result"))[0].content[0].text]).toEqual([
      1,
      expect.stringContaining("a rule failed"),
    ]);
  });

  test("a tool's schema checks an edit while the session is not locked", async () => {
    const [session, schema] = [await parked(), hold()];
    parsing = schema.wait;
    const approving = session.approve({ input: { amount: 4 } });
    await until(() => schema.count);
    // The embedded database has one connection, so this would wait for an open transaction.
    expect((await session.row()).status).toBe("idle");
    schema.release();
    await approving;
    await session.idle(2);
    expect(refunds).toBe(1);
  });
});

describe("no retry is endless", () => {
  test("a turn whose process keeps dying is given up after five crashes", async () => {
    const session = await worker.open("warm");
    worker.model.script(() => {
      worker.processes.findLast(({ lease }) => lease.session.id === session.id).die();
      return "Lost.";
    });
    await session.post(message("Hello"));
    expect(await session.idle()).toEqual({ type: "retries_exhausted" });
    expect(await errorsOf(session)).toMatchObject([{ message: expect.stringContaining("crashed 5 times") }]);
  });

  test("a turn that cannot even be abandoned is ended all the same", async () => {
    const session = await parked();
    worker.hooks.query = (text, run) =>
      /delete from transcript_entries/.test(text) ? Promise.reject(new Error("A bug.")) : run();
    await session.post(INTERRUPT);
    expect(await session.idle(2)).toEqual({ type: "retries_exhausted" });
    expect(await errorsOf(session)).toMatchObject([{ message: expect.stringContaining("could not be recorded") }]);
  });
});

describe("every model request is metered once", () => {
  test("an answer that is interrupted is metered by its length, and marked so", async () => {
    const [session, heard] = [await started(), []];
    const unlisten = worker.db.listen(streamTopic(session.id), (notice) =>
      heard.push(JSON.parse(notice || "{}").text ?? ""),
    );
    worker.model.script([{ text: [...Array(10).fill("x".repeat(10_000)), ...Array(500).fill(".")], chunkDelayMs: 20 }]);
    await session.post(message("Go on and on"));
    await until(() => heard.join("").length >= 100_000);
    unlisten();
    await session.post(INTERRUPT);
    await session.idle(2);

    const [first, cut] = await session.events("span.model_request_end");
    expect([first.estimated, cut.estimated]).toEqual([undefined, true]);
    expect(cut.model_usage.output_tokens).toBeGreaterThanOrEqual(25_000);
    expect(cut.model_usage.output_tokens).toBeLessThan(25_200);
    expect(await charged(session)).toContainEqual({ output_tokens: cut.model_usage.output_tokens, estimated: true });
  });

  const STEP = /insert into model_requests/;
  test.each([
    [
      "another worker has taken the session",
      (id) => worker.run(`update sessions set epoch = epoch + 1 where id = '${id}'`),
    ],
    ["the database is down for a while", () => drop(STEP, { times: 3 })],
    ["its commit took effect but is reported as failed", () => drop(STEP, { after: true })],
    ["the session is gone", (id) => worker.run(`delete from sessions where id = '${id}'`)],
  ])("when %s", async (name, fault) => {
    const session = await worker.open("warm", name.replaceAll(" ", "-").slice(0, 30));
    const { tenant_id } = await session.row();
    let answers = 0;
    worker.model.script(async ({ prompt }) => {
      if (prompt === name && answers++ === 0) await fault(session.id);
      return { text: "Done.", usage: { input_tokens: 1000, output_tokens: 70 } };
    });
    await session.post(message(name));
    await until(async () => answers > 0 && (await charged(session)).length >= answers);
    await until(() => !worker.processes.find(({ lease }) => lease.session.id === session.id).alive);
    await until(async () => (await charged(session)).length === answers);

    const [{ requests, month, sessions }] = await worker.run(`select
      (select sum(cost_nanos)::bigint from model_requests where tenant_id = '${tenant_id}') as requests,
      (select cost_nanos from monthly_spend where tenant_id = '${tenant_id}') as month,
      (select cost_nanos from sessions where id = '${session.id}') as sessions`);
    expect(requests).toBeGreaterThan(0);
    expect([month, sessions ?? requests]).toEqual([requests, requests]);
  });
});

// This comes last, since it stops the worker.
test("a worker that is stopping lets go of its sessions while a chore still waits on the store", async () => {
  const [session, removal] = [await started("wakeful", "leaving"), hold()];
  worker.hooks.removing = removal.wait;
  await session.attach("unwanted");
  await worker.run("update blobs set state = 'doomed' where tenant_id = 'leaving'");
  await notify(worker.db.queries, DELETIONS_TOPIC, "leaving");
  await until(() => removal.count > 0);
  expect((await session.row()).holder).not.toBe(null);

  const drained = worker.drain();
  await until(async () => (await session.row()).holder === null);
  removal.release();
  await drained;
});
