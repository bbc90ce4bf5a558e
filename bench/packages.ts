import { publishTally, startRegistry } from "../test/support/registry.ts";
import { settled } from "./latency.ts";
import { compare, interleaved } from "./report.ts";
import { folder, later, MODEL, SYSTEM, startModel } from "./rig.ts";
import { startTenantry } from "./systems/tenantry.ts";

/** The packages hold 2,000 files. They are installed by the first round, which is not counted. */
export async function packages() {
  const registry = await startRegistry({ later, folder: folder() });
  publishTally(registry);
  const modules = Array.from({ length: 2000 }, (_, n) => [`m${n}.js`, `module.exports = ${n};`]);
  registry.npm("many", "1.0.0", Object.fromEntries(modules));
  const tenantry = await startTenantry(await startModel(), { BENCH_REGISTRIES: JSON.stringify(registry.registries) });
  const { beta } = tenantry.client;

  const firstTurn = (agent, environment_id) => async () => {
    let session;
    const turn = async () => {
      session = await tenantry.follow((await beta.sessions.create({ agent, environment_id })).id);
      await session.say("Hello");
    };
    return settled(1000, turn).finally(() => session.close());
  };
  const judged = async (title, samplers) => compare(title, await interleaved(samplers), { none: 1.2 });
  await judged("A first turn of a config agent with packages", {
    tenantry: firstTurn("analyst", "default"),
    none: firstTurn("support", "default"),
  });

  const tools = [{ type: "agent_toolset_20260401" }];
  const agent = await beta.agents.create({ name: "Analyst", model: MODEL, system: SYSTEM, tools });
  const environment = async (packages) =>
    (await beta.environments.create({ name: "Bench", config: { type: "cloud", packages } })).id;
  const [full, empty] = [await environment({ pip: ["tally"], npm: ["many"] }), await environment(null)];
  for (const [title, id] of [
    ["a config agent", "support"],
    ["a tenant's agent", agent.id],
  ])
    await judged(`A first turn of ${title} in an environment with packages`, {
      tenantry: firstTurn(id, full),
      none: firstTurn(id, empty),
    });
}
