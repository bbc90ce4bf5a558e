import { type AgentConfig, defineConfig, defineTool } from "tenantry";
import { z } from "zod";

const lookup = defineTool({
  description: "Look up an order.",
  input: z.object({ order: z.string() }),
  effect: "none",
  run: () => "Shipped.",
});
const agent = {
  model: "claude-sonnet-5-6",
  system: "You handle support for an online shop.",
  tools: { lookup },
  builtins: { bash: "ask" },
} as const;
/** The part `neighbours` gives an MCP server that never answers. */
const url = process.env.BENCH_MCP_URL;

/** For the part `customers`. With `vars.own`, a tenant's sessions share nothing with another's. */
const personal: AgentConfig = {
  ...agent,
  system: async ({ tenant, user }) =>
    `${agent.system} You work for ${tenant.id}, and help ${user.id}.`.repeat(tenant.vars.own ? 1000 : 1),
  network: ({ tenant }) => (tenant.vars.own ? [`${tenant.id}.example`] : []),
  sleepAfter: "1h",
};

/** For the parts `allowances` and `replay`. BENCH_TILL over 1 is a limit that bites. */
const plain = { description: "Pay.", input: z.object({ amount: z.number() }), run: () => "Paid." };
const max = Number(process.env.BENCH_TILL) > 1 ? Number(process.env.BENCH_TILL) : 1e9;
const limited = defineTool({ ...plain, allowances: [{ sum: "amount", per: "user", within: "24h", max }] });

/** For the part `packages`. */
const registries = process.env.BENCH_REGISTRIES && JSON.parse(process.env.BENCH_REGISTRIES);

export default defineConfig({
  sandbox: "bubblewrap",
  ...(registries && { registries, privateHosts: ["127.0.0.1"] }),
  agents: {
    support: { ...agent, sleepAfter: "1h" },
    sleepy: { ...agent, sleepAfter: "1500ms" },
    ...(process.env.BENCH_PERSONAL && { personal }),
    ...(process.env.BENCH_TILL && { till: { ...agent, tools: { plain, limited } } }),
    ...(registries && { analyst: { ...agent, sleepAfter: "1h", packages: { pip: ["tally"], npm: ["many"] } } }),
    ...(url && { unheard: { ...agent, mcp: { crm: { url } } } }),
  },
});
