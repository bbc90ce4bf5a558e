import { setTimeout as sleep } from "node:timers/promises";
import { cliProcesses, descendants } from "../test/support/processes.ts";
import { until } from "../test/support/until.ts";
import { clone } from "./clone.ts";
import { judge, show, timed } from "./report.ts";
import { startModel } from "./rig.ts";
import { startTenantry } from "./systems/tenantry.ts";
import { cpuMs, pssMb, sum } from "./usage.ts";

export async function capacity() {
  const COUNT = 200;
  const tenantry = await startTenantry(await startModel());
  const sessions = [];
  while (sessions.length < COUNT) {
    const batch = await Promise.all([1, 2, 3, 4].map(() => tenantry.open()));
    await Promise.all(batch.map((session) => session.say("Hello")));
    sessions.push(...batch);
  }
  const times = [];
  for (const session of sessions) times.push(await timed(() => session.say("Again")));
  await sleep(10_000);
  const { pid } = tenantry.server;
  const processes = cliProcesses(pid);
  show(`A follow-up in each of ${COUNT} sessions, with ${processes.length} processes live and no error`, {
    tenantry: times,
  });
  console.log(
    `  PSS in MB: ${pssMb(pid).toFixed(0)} for the server, ${(sum(processes.map(pssMb)) / COUNT).toFixed(1)} for each CLI`,
  );
  judge(
    "PSS for each, with the server and the sandboxes",
    sum([pid, ...descendants(pid)].map(pssMb)) / COUNT,
    45,
    " MB",
  );
}

/** One approval is parked for real, and its rows are copied. Both servers are then started afresh and left alone. */
export async function parked() {
  const COUNT = 10_000;
  const model = await startModel();
  const [empty, full] = [await startTenantry(model), await startTenantry(model)];
  const session = await full.open("sleepy");
  await session.say("sh touch file", { approve: false });
  session.leave();
  await until(async () => (await full.sql("select from sessions where holder is null")).length > 0);
  await clone(full, "sessions", "true", COUNT - 1, { id: "id || n" });
  for (const table of ["events", "journal", "calls"])
    await clone(full, table, "true", COUNT - 1, { session_id: "session_id || n" });
  await clone(full, "approvals", "true", COUNT - 1, {
    id: "id || n",
    session_id: "session_id || n",
    expires_at: "now() + '3 days'",
  });

  await Promise.all([empty, full].map(({ server }) => server.kill()));
  const pids = [(await empty.launch()).pid, (await full.launch()).pid];
  await sleep(20_000);
  const before = pids.map(cpuMs);
  await sleep(40_000);
  const [cpu, memory] = [pids.map((pid, index) => cpuMs(pid) - before[index]), pids.map(pssMb)];
  console.log(
    `${COUNT} parked approvals: ${cliProcesses(pids[1]).length} CLI processes, ${memory[1].toFixed(0)} MB, ${(cpu[1] / 400).toFixed(2)}% of a core`,
  );
  judge("memory against an empty server", memory[1] / memory[0], 1.1);
  judge("idle CPU against an empty server", cpu[1] / cpu[0], 1.1);
}
