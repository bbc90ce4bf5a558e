import { randomUUID } from "node:crypto";
import { toFile } from "@anthropic-ai/sdk";
import { AwsClient } from "aws4fetch";
import pg from "pg";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { faultProxy } from "../support/fault-proxy.ts";
import {
  asleep,
  confirm,
  inProcess,
  message,
  metric,
  obey,
  openRunner,
  openSession,
  order,
  query,
  until,
} from "../support/index.ts";
import { sdkServer } from "../support/mcp-server.ts";
import { s3Environment, startS3 } from "../support/s3.ts";

const model = "claude-sonnet-5-6";
const never = () => new Promise<never>(() => {});
/** By the path of a stored file: its reads so far, and what is done with each. */
const stored = new Map();
const silent = [];
const paid = [];
const hooks = { crm: (_request): unknown => "pass", rule: (): unknown => undefined };
let server;
let s3;
let busy;
let quiet;
/** These take many seconds to end, so they begin before the other tests. */
let slow;

beforeAll(async () => {
  s3 = await startS3();
  const store = await faultProxy(s3.url, (request) => {
    if (request.method === "PUT")
      stored.set(request.url, { content: `${request.body}`, reads: [], treat: () => "pass" });
    const file = request.method === "GET" && stored.get(request.url);
    if (!file) return "pass";
    file.reads.push(request);
    return file.treat();
  });
  const remote = await sdkServer([{ name: "pay", inputSchema: { type: "object" } }]);
  remote.state.onCall = (params) => paid.push(params.arguments.invoice);
  const crm = await faultProxy(remote.url, (request) => hooks.crm(request));
  const mute = await faultProxy(remote.url, (request) => silent.push(request) && never());
  const leak = { description: "Leaks.", input: { type: "object" }, run: () => void Promise.reject(new Error("Stray")) };
  server = await inProcess(
    {
      agents: {
        plain: { model, tools: { leak } },
        payer: { model, mcp: { crm: { url: crm.url, tools: "ask" } }, sleepAfter: "0s" },
        unheard: { model, mcp: { crm: { url: mute.url } } },
      },
      rules: [async () => void (await hooks.rule())],
    },
    s3Environment({ ...s3, url: store.url }),
  );
  server.model.script(obey);
  [busy, quiet] = [(await server.as({ tenant: "busy" })).client, (await server.as({ tenant: "quiet" })).client];

  const damaged = await upload(() => "pass");
  const overwritten = await new AwsClient({ ...s3, service: "s3" }).fetch(new URL(damaged.path, s3.url), {
    method: "PUT",
    body: "Something else",
  });
  expect(overwritten.ok).toBe(true);
  slow = {
    damaged: await attach(damaged),
    failing: await attach(await upload(() => 503)),
    hanging: await attach(await upload(never)),
  };
});

/** A PDF, since a text file is already read when a message with it is sent. */
async function upload(treat) {
  const content = `%PDF-1.4\n${randomUUID()}`;
  const { id } = await busy.beta.files.upload({
    file: await toFile(Buffer.from(content), "notes.pdf", { type: "application/pdf" }),
  });
  const [path, file] = [...stored].find(([, file]) => file.content === content);
  return Object.assign(file, { id, path, treat });
}

/** A new session, which has been sent a message with the file. */
async function attach(file) {
  const session = await openSession(busy, "plain");
  const document = { type: "document", source: { type: "file", file_id: file.id } };
  await session.post({ type: "user.message", content: [document, { type: "text", text: "Read this." }] });
  return { ...session, file };
}

async function interrupt(session) {
  await session.post({ type: "user.interrupt" });
  await until(async () => (await busy.beta.sessions.retrieve(session.id)).status === "idle", 20_000);
}

const waiting = (requests) => requests.filter(({ isOpen }) => isOpen()).length;

test("while the read of an attachment hangs, its session takes messages, and can be interrupted, archived and deleted", async () => {
  const session = await attach(await upload(never));
  const read = await until(() => session.file.reads[0], 20_000);
  await session.post(message("Are you there?"));
  expect(read.isOpen(), "the read outlasted the send").toBe(true);
  await interrupt(session);
  expect(await busy.beta.sessions.archive(session.id)).toMatchObject({ archived_at: expect.any(String) });
  await busy.beta.sessions.delete(session.id);
  await expect(busy.beta.sessions.retrieve(session.id)).rejects.toMatchObject({ status: 404 });
});

test("another tenant's turn completes while eight sessions wait for S3, and eight for a silent MCP server", async () => {
  const file = await upload(never);
  const unheard = async () => {
    const session = await openSession(busy, "unheard");
    await session.post(message("Hello"));
    return session;
  };
  const stuck = await Promise.all(Array.from({ length: 8 }).flatMap(() => [attach(file), unheard()]));
  await until(() => waiting(file.reads) >= 8 && waiting(silent) >= 8, 20_000);

  expect(await (await openRunner(quiet, "plain")).turn()).toMatchObject({ stopReason: "end_turn" });
  expect(waiting([...file.reads.slice(0, 8), ...silent.slice(0, 8)]), "requests that outlasted the turn").toBe(16);
  await Promise.all(stuck.map(interrupt));
});

/** Parks a call, and approves it once `fault` is in place for the wake. */
async function approveInto(fault) {
  const [session, invoice] = [await openSession(quiet, "payer"), randomUUID()];
  await session.post(order(["pay", { invoice }]));
  const [call] = await session.waiting();
  await asleep(server.databaseUrl, session.id);
  onTestFinished(() => void Object.assign(hooks, { crm: () => "pass", rule: () => undefined }));
  await Promise.all([fault(), session.post(confirm(call))]);

  const { stop_reason } = await session.nth("session.status_idle", 2);
  expect(await session.events("agent.mcp_tool_result")).toMatchObject([
    { is_error: false, content: [{ text: expect.stringContaining(invoice) }] },
  ]);
  expect(stop_reason.type).toBe("end_turn");
  expect(paid.filter((each) => each === invoice)).toHaveLength(1);
}

test("an approval stands when the MCP server gives 503 at the wake, and its call runs once", async () => {
  let refused = 0;
  await approveInto(() => {
    hooks.crm = ({ method }) => (method === "POST" && refused++ < 3 ? 503 : "pass");
  });
  expect(refused).toBeGreaterThan(3);
});

test.each([
  ["lists its tools", "crm", "mcp_listings"],
  ["judges the call", "rule", "calls"],
])("an approval stands when a database connection drops as the wake %s, and its call runs once", (_, hook, table) =>
  approveInto(async () => {
    // From that point on the table is locked, so the connection is dropped in the middle of its next query there.
    const locker = new pg.Client(server.databaseUrl);
    const usual = hooks[hook];
    await new Promise((locked) => {
      hooks[hook] = async ({ method } = { method: "POST" }) => {
        if (method !== "POST") return usual();
        hooks[hook] = usual;
        await locker.connect();
        locked(await locker.query(`begin; lock table tenantry.${table}`));
        return usual();
      };
    });
    const drop = `select pg_terminate_backend(pid) from pg_stat_activity where ${locker.processID} = any(pg_blocking_pids(pid))`;
    await until(async () => (await query(server.databaseUrl, drop)).length, 20_000).finally(() => locker.end());
  }),
);

test("a tool's unhandled rejection is counted under its name, and the turn goes on", async () => {
  expect(await (await openRunner(quiet, "plain")).run(["leak", {}])).toMatchObject([{ isError: false }]);
  expect(await metric(server, 'stray_errors_total{source="agents.plain.tools.leak.run"}')).toBe(1);
});

test.each(["damaged", "failing"])(
  "a turn whose attachment is %s ends in an error after a few tries, and the session goes on",
  async (kind) => {
    const session = slow[kind];
    await session.nth("session.status_idle");
    expect((await session.events("session.error")).at(-1).error).toMatchObject({
      message: expect.stringMatching(/stored files.*cannot be read.*after 5 attempts/),
      retry_status: { type: expect.not.stringMatching("retrying") },
    });
    expect(session.file.reads.length).toBeGreaterThan(1);
    await session.post(message("Never mind."));
    expect(await session.nth("session.status_idle", 2)).toMatchObject({ stop_reason: { type: "end_turn" } });
  },
);

test("a turn that has long waited for its attachment says so", async () => {
  expect((await slow.hanging.nth("session.error")).error).toMatchObject({ retry_status: { type: "retrying" } });
  expect(waiting(slow.hanging.file.reads)).toBe(1);
  await interrupt(slow.hanging);
});
