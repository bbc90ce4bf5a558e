import { cliProcesses } from "../test/support/processes.ts";
import { settled } from "./latency.ts";
import { judge, median, ROUNDS } from "./report.ts";
import { startModel } from "./rig.ts";
import { startTenantry } from "./systems/tenantry.ts";
import { cpuMs, sum } from "./usage.ts";

/** Where a turn's time goes: when each event reaches the client, and the processor time of each program. */
export async function profile() {
  const tenantry = await startTenantry(await startModel());
  const session = await tenantry.open();
  // Each row is marked with the transaction that wrote it.
  const written = ["events", "transcript_entries", "exchanges", "model_requests"].map(
    (table) => `select xmin::text from ${table}`,
  );
  const commits = async () => (await tenantry.sql(written.join(" union "))).length;
  for (const text of ["Again", "sh touch file"]) {
    for (let round = 0; round < ROUNDS; round++) await session.say(text);
    const backends = await tenantry.sql(
      "select pid from pg_stat_activity where state_change > now() - interval '100ms'",
    );
    const programs = {
      server: [tenantry.server.pid],
      "agent's process": cliProcesses(tenantry.server.pid),
      PostgreSQL: backends.map(({ pid }) => pid),
      "client and model": [process.pid],
    };
    const used = () => Object.values(programs).map((pids) => sum(pids.map(cpuMs)));
    const [before, commitsBefore] = [used(), await commits()];
    const turns = [];
    while (turns.length < ROUNDS) {
      const heard = [];
      turns.push(heard);
      await settled(100, () => {
        const began = performance.now();
        return session.say(text, { hear: ({ id, type }) => id && heard.push([type, performance.now() - began]) });
      });
    }
    const cpu = used().map(
      (ms, index) => `${Object.keys(programs)[index]} ${((ms - before[index]) / ROUNDS).toFixed(1)}`,
    );
    console.log(`"${text}", processor time in ms: ${cpu.join("; ")}`);
    if (text === "Again") judge("commits", ((await commits()) - commitsBefore) / ROUNDS, 3, " a turn");
    for (const [index, [type]] of turns[0].entries())
      console.log(
        `  ${median(turns.map((heard) => heard[index][1]))
          .toFixed(1)
          .padStart(6)} ms  ${type}`,
      );
  }
}
