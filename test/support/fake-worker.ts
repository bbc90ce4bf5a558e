import { PGlite } from "@electric-sql/pglite";
import { sql } from "kysely";
import pino from "pino";
import { makeCatalog } from "../../src/agents/catalog.ts";
import { configAgents } from "../../src/agents/config-agents.ts";
import { auditLog } from "../../src/audit/audit.ts";
import { checkConfig } from "../../src/config/check.ts";
import { BlobWriter } from "../../src/db/blobs/writer.ts";
import { connectionTo, PGLITE_OPTIONS } from "../../src/db/embedded.ts";
import { startDatabase } from "../../src/db/open-database.ts";
import { openProviders } from "../../src/egress/providers/providers.ts";
import { receiver } from "../../src/gateway/receive.ts";
import { resumeDelayed } from "../../src/sessions/dispatch/delays.ts";
import { createHoldQueue } from "../../src/sessions/dispatch/hold-jobs.ts";
import { listEvents } from "../../src/sessions/log/list-events.ts";
import { createSession } from "../../src/sessions/manage/create-session.ts";
import { getSession } from "../../src/sessions/manage/find-sessions.ts";
import { sendAtOnce } from "../../src/sessions/messages/follow-up.ts";
import { Metrics } from "../../src/telemetry/metrics.ts";
import { startTracing } from "../../src/telemetry/tracing.ts";
import { createTenant } from "../../src/tenants/tenants.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { startWorker } from "../../src/worker/start-worker.ts";
import { createFile } from "../../src/workspace/files.ts";
import { defer } from "./cleanup.ts";
import { FakeProcess } from "./fake-process.ts";
import { tempDir } from "./temp-dir.ts";
import { until } from "./until.ts";

/**
 * A real worker on an embedded database in memory, with `FakeProcess` for the CLI and no gateway. A test makes things slow or
 * broken through `hooks`: `query(text, run)` stands around each statement, `reading()` comes before each read of a stored
 * file, `removing()` before each removal, and `starting(session)` and `stopping()` are part of a process's start and stop.
 */
export async function fakeWorker(config) {
  const hooks = {};
  const pglite = await PGlite.create(PGLITE_OPTIONS);
  const query = pglite.query.bind(pglite);
  pglite.query = (text, values) => (hooks.query ?? ((_, run) => run()))(text, () => query(text, values));
  const db = await startDatabase(await connectionTo(pglite), { embedded: true, report() {} });
  defer(db.close);
  await createHoldQueue(db.boss);
  const model = await scriptedModel([]);
  defer(model.close);

  const stored = new Map();
  const store = {
    put: async (key, data) => void stored.set(key, data),
    get: async (key) => (await hooks.reading?.()) ?? stored.get(key),
    remove: async (key) => (await hooks.removing?.()) ?? void stored.delete(key),
  };
  const blobs = { queries: db.queries, place: "s3", at: () => store };
  const checked = checkConfig(config);
  const catalog = makeCatalog(checked, configAgents(checked), false, "secret");
  const [audit, metrics, processes, logged] = [auditLog("secret"), new Metrics(), [], []];
  const options = {
    ...{ db, blobs, catalog, audit, metrics, rules: checked.rules, capacity: 100, spares: 0, dataFolder: tempDir() },
    providerFor: () =>
      openProviders({ config: { providers: {} }, env: { modelUrl: model.url, modelKey: "key" } }).default,
    secret: "secret",
    channels: [],
    sandbox: { level: "none" },
    log: pino({ level: "warn" }, { write: (line) => logged.push(JSON.parse(line)) }),
    tracing: await startTracing(undefined),
  };
  const worker = await startWorker(options, async (context, lease, start) => {
    await hooks.starting?.(lease.session);
    processes.push(new FakeProcess(context, lease, start, hooks));
    return processes.at(-1);
  });
  defer(worker.drain);
  const { prepare, receive } = receiver({ catalog, db, audit, config: checked });
  const run = async (text: string) => (await sql.raw(text).execute(db.queries)).rows;

  async function open(agent: string, tenant = "acme") {
    const user = { tenant, user: "ann", roles: [] };
    await db.transaction((tx) => createTenant(tx, tenant, {})).catch(() => {});
    const plan = { agent: { id: agent }, environment_id: "default", budget: null, title: null, metadata: {} };
    const empty = { vault_ids: [], resources: [], initial_events: [] };
    const { id } = await db.transaction((tx) =>
      createSession(tx, { catalog, boss: db.boss }, user, { ...plan, ...empty }),
    );
    const row = () => getSession(db.queries, user, id);
    const events = async (type?: string) => {
      const page = await listEvents(db.queries, id, {
        order: "asc",
        limit: 1000,
        maxBytes: 1e9,
        types: type && [type],
      });
      return page.events.map(({ id, body }) => ({ id, ...body }));
    };
    async function post(...sent) {
      const edits = await prepare(db.queries, user, sent);
      return (
        (await sendAtOnce(db.queries, await row(), user, sent)) ??
        db.transaction((tx) => receive(tx, user, id, sent, edits))
      );
    }
    async function attach(text: string) {
      const writer = new BlobWriter(blobs, tenant);
      const upload = { ...(await writer.add([Buffer.from(text)])), filename: "a.txt", mimeType: "text/plain" };
      await writer.flush();
      const file = await db.transaction((tx) => createFile(tx, user, upload, null));
      return { type: "user.message", content: [{ type: "document", source: { type: "file", file_id: file.id } }] };
    }
    /** Waits for the nth time that it goes idle, and lets no delay hold that up. */
    const idle = (n = 1) =>
      until(async () => {
        await run(`update sessions set retry_at = now() where id = '${id}' and retry_at is not null`);
        await resumeDelayed(db);
        return (await events("session.status_idle"))[n - 1]?.stop_reason;
      });
    const nth = (type: string, n = 1) => until(async () => (await events(type))[n - 1]);
    return { id, row, events, post, attach, idle, nth };
  }
  return { db, model, hooks, metrics, logged, processes, run, open, drain: worker.drain };
}
