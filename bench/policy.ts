import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { interleaved, judge, median, ROUNDS, show } from "./report.ts";
import { environment, startModel } from "./rig.ts";
import { operatorKey, startTenantry } from "./systems/tenantry.ts";
import { peakMb } from "./usage.ts";

const path = (file) => fileURLToPath(new URL(file, import.meta.url));

/** Gives a tenant `count` earlier calls of `limited`, spread over the last `hours`: one real turn's rows, copied. */
async function withPast(tenantry, tenant, count, hours) {
  const user = await tenantry.addTenant(tenant);
  const session = await tenantry.open("till", user);
  await session.say("pay limited").finally(session.close);
  const at = `now() - (${count} - n) * interval '${hours}h' / ${count}`;
  const id = `'call_${tenant}_' || n`;
  await tenantry.sql(`
    insert into audit_records
      select chain, seq + 3 * n + step - 3, tenant_id, ${at}, action, actor, session_id, tool,
        regexp_replace(body, 'call_[0-9a-f]{32}', ${id}), hash
      from (select *, row_number() over (order by position) as step from audit_records
        where tenant_id = '${tenant}' and action like 'call.%' order by position limit 3) first
      join (select chain, seq from audit_heads) head using (chain), generate_series(1, ${count}) n order by 2;
    update audit_heads set seq = seq + 3 * ${count} where chain = (select position from tenants where id = '${tenant}');
    insert into allowance_uses select ${id}, name, key, tenant_id, 1.25, ${at}
      from allowance_totals, generate_series(1, ${count}) n where tenant_id = '${tenant}';
    update allowance_totals total set used = (select sum(amount) from allowance_uses
      where (tenant_id, name, key) = (total.tenant_id, total.name, total.key) and at > since) where tenant_id = '${tenant}';
    analyze`);
  return user;
}

/** A call's time is the pace of a batch of them, whose tool returns at once. No model request is in it. */
export async function allowances() {
  const tenantry = await startTenantry(await startModel(), { BENCH_TILL: "1" });
  const samplers = {};
  for (const count of [100, 100_000]) {
    // All are one user's, and in the window.
    const user = await withPast(tenantry, `past${count}`, count, 24);
    for (const tool of ["plain", "limited"])
      samplers[`${tool} after ${count}`] = async () => {
        const [session, times] = [await tenantry.open("till", user), []];
        const hear = ({ type }) => type === "agent.mcp_tool_result" && times.push(performance.now());
        await session.say(`pay ${tool}`, { hear }).finally(session.close);
        return (times.at(-1) - times[0]) / (times.length - 1);
      };
  }
  const samples = await interleaved(samplers, 5 * ROUNDS);
  show("A tool call", samples);
  for (const count of [100, 100_000])
    judge(
      `with an allowance, after ${count} calls`,
      median(samples[`limited after ${count}`]) / median(samples[`plain after ${count}`]),
      1.1,
    );
}

/** The config that is tried has a lower limit, so most calls are listed. */
export async function replay() {
  const [FEW, MANY] = [20_000, 200_000];
  const tenantry = await startTenantry(await startModel(), { BENCH_TILL: "1" });
  const runs = [];
  for (const count of [FEW, MANY]) await withPast(tenantry, `past${count}`, count, 29 * 24);
  for (const count of [0, FEW, MANY]) {
    if (count === 0) await tenantry.addTenant("past0");
    const flags = ["--config", path("tenantry.config.ts"), "--tenant", `past${count}`, "--json"];
    const env = { ...environment(), TENANTRY_URL: tenantry.server.url, TENANTRY_KEY: operatorKey, BENCH_TILL: "100" };
    const began = performance.now();
    const child = spawn(process.execPath, [path("../dist/cli/main.js"), "policy", "replay", ...flags], {
      env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    const run = { firstMs: 0, peak: 0, tail: "" };
    child.stdout.on("data", (chunk) => {
      run.firstMs ||= performance.now() - began;
      run.peak = Math.max(run.peak, peakMb(child.pid));
      run.tail = (run.tail + chunk).slice(-1000);
    });
    await once(child, "close");
    runs.push({ ...run, ms: performance.now() - began });
    const [, calls, changed] = /"calls":(\d+),"changed":(\d+)/.exec(run.tail);
    if (calls < count) throw new Error(`Only ${calls} of ${count} calls were replayed.`);
    if (count > 0)
      console.log(
        `${calls} calls, ${changed} changed: ${(runs.at(-1).ms / 1000).toFixed(1)} s, first output after ${(run.firstMs / 1000).toFixed(1)} s, ${run.peak.toFixed(0)} MB at most`,
      );
  }
  const [none, few, many] = runs;
  judge("time with ten times the calls, less the command's start", (many.ms - none.ms) / (few.ms - none.ms), 11);
  judge("peak memory with ten times the calls", many.peak / few.peak, 1.5);
}
