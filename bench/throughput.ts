import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import pg from "pg";
import { median, percentile, timed } from "./report.ts";
import { later, startModel } from "./rig.ts";
import { startTenantry } from "./systems/tenantry.ts";
import { cpuMs, familyCpuMs, sum } from "./usage.ts";

const [WORKERS, TENANTS, LIVE, TALKING, AT_ONCE] = [3, 10, 1500, 300, 30];
const IDLE_MS = 30_000;
const FAKE = ["../node_modules/.bin/jiti", "throughput-worker.ts"].map((file) =>
  fileURLToPath(new URL(file, import.meta.url)),
);

/** Does the work for each item, `AT_ONCE` at a time. */
async function each(items, work) {
  const queue = items.values();
  const lane = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
}

async function connection(url: string) {
  const client = new pg.Client(url);
  await client.connect();
  later(() => client.end());
  return client;
}

/** How many turns a second one database carries, and what each turn and each live session costs it. */
export async function throughput() {
  const env = { TENANTRY_CAPACITY: String(LIVE), TENANTRY_SPARES: "0", TENANTRY_LOG_LEVEL: "warn" };
  const tenantry = await startTenantry(await startModel(), env, undefined, "gateway");
  const workers = await Promise.all(Array.from({ length: WORKERS }, () => tenantry.launch("0", "worker", FAKE)));
  const clients = await Promise.all(Array.from({ length: TENANTS }, (_, n) => tenantry.addTenant(`t${n}`)));

  // It listens as every server process does, so its backend shows what one more of those costs.
  const listener = await connection(tenantry.databaseUrl);
  let notices = 0;
  await listener.on("notification", () => notices++).query("listen tenantry");
  const postmaster = readFileSync(`/proc/${listener.processID}/stat`, "utf8").split(") ")[1].split(" ")[1];
  async function counters() {
    const [{ wal, stored, commits }] = await tenantry.sql(`select pg_current_wal_insert_lsn() - '0/0' as wal,
      pg_database_size(current_database()) as stored, pg_snapshot_xmax(pg_current_snapshot())::text as commits`);
    return {
      seconds: performance.now() / 1000,
      "PostgreSQL ms": familyCpuMs(postmaster),
      "one listener's backend ms": cpuMs(listener.processID),
      "gateway ms": cpuMs(tenantry.server.pid),
      "workers ms": sum(workers.map(({ pid }) => cpuMs(pid))),
      "client and model ms": cpuMs(process.pid),
      "WAL kB": wal / 1000,
      "stored kB": stored / 1000,
      commits: Number(commits),
      notices,
    };
  }
  async function measure(work) {
    const before = await counters();
    await work();
    const after = await counters();
    return Object.fromEntries(Object.keys(after).map((name) => [name, after[name] - before[name]]));
  }
  const per = ({ seconds: _, ...used }, count: number) =>
    Object.entries(used)
      .map(([name, total]) => `${name} ${(total / count).toPrecision(3)}`)
      .join("; ");
  async function idle(title: string) {
    const used = await measure(() => sleep(IDLE_MS));
    console.log(`${title}, each second: ${per(used, used.seconds)}`);
  }

  await idle(`${WORKERS} workers and no session`);
  const sessions = [];
  await each([...Array(LIVE).keys()], async (n) => {
    const session = await tenantry.open("support", clients[n % TENANTS]);
    await session.say("Hello");
    if (n < TALKING) sessions.push(session);
    else session.leave();
  });
  const [{ live }] = await tenantry.sql("select count(*)::int as live from sessions where holder is not null");
  if (live !== LIVE) throw new Error(`Only ${live} sessions are live.`);
  await tenantry.sql("vacuum analyze");
  await idle(`${LIVE} live sessions that say nothing`);

  for (const [title, text, rounds] of [
    ["Follow-ups", "Again", 10],
    ["Turns with one call", "look", 5],
  ]) {
    const times = [];
    const used = await measure(async () => {
      for (let round = 0; round < rounds; round++)
        await each(sessions, async ({ say }) => times.push(await timed(() => say(text))));
    });
    const spread = `p50 / p95 ${median(times).toFixed(0)} / ${percentile(times, 0.95).toFixed(0)} ms`;
    console.log(`${title}: ${(times.length / used.seconds).toFixed(0)} a second, ${spread}`);
    console.log(`  each: ${per(used, times.length)}`);
  }
  await Promise.all([tenantry.server, ...workers].map((child) => child.kill()));
  await commitRates(tenantry);
}

/** PostgreSQL lets one notifying transaction commit at a time, so those cannot share a sync of the disk. */
async function commitRates({ databaseUrl, sql }) {
  await sql("create table probe (at timestamptz)");
  const clients = await Promise.all(Array.from({ length: AT_ONCE }, () => connection(databaseUrl)));
  for (const [title, more] of [
    ["plain", ""],
    ["that notify", "returning pg_notify('probe', '')"],
  ]) {
    const commit = async (client) => {
      for (let n = 0; n < 300; n++) await client.query(`insert into tenantry.probe values (now()) ${more}`);
    };
    const ms = await timed(() => Promise.all(clients.map(commit)));
    console.log(`Commits of one row, ${title}: ${((300 * AT_ONCE * 1000) / ms).toFixed(0)} a second`);
  }
}
