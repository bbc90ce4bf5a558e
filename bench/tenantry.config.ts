import { defineConfig, defineTool } from "tenantry";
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

export default defineConfig({
  sandbox: "bubblewrap",
  agents: {
    support: { ...agent, sleepAfter: "1h" },
    sleepy: { ...agent, sleepAfter: "1500ms" },
    ...(url && { unheard: { ...agent, mcp: { crm: { url } } } }),
  },
});
