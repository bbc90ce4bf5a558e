import { defineConfig, defineTool } from "tenantry";
import { z } from "zod";

const SALES = [
  { tenant: "acme", product: "Anvil", units: 12 },
  { tenant: "acme", product: "Rope", units: 40 },
  { tenant: "globex", product: "Hammock", units: 7 },
];

const sales = defineTool({
  description: "Last week's sales, by product.",
  input: z.object({}),
  effect: "none",
  run: (_input, call) => SALES.filter(({ tenant }) => tenant === call.tenant.id),
});

export default defineConfig({
  agents: {
    reporter: {
      model: "claude-sonnet-5-6",
      system: "Write short sales reports in Markdown, and deliver each as report.md.",
      tools: { sales },
      builtins: { write: "allow" },
      lifecycle: "ephemeral",
    },
  },
});
