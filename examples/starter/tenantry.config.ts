// Run `npx tenantry dev`, open the link that it prints, and edit this file: each save is live at your next message.
import { defineConfig, defineTool } from "tenantry";
import { z } from "zod";

const ORDERS = [{ tenant: "acme", id: "A-1", item: "Kettle", status: "delivered" }];

const lookup = defineTool({
  description: "Look up an order.",
  input: z.object({ order: z.string() }),
  effect: "none",
  // The tenant comes from the caller's key. The model cannot choose it.
  run: ({ order }, call) =>
    ORDERS.find(({ tenant, id }) => tenant === call.tenant.id && id === order) ?? "There is no such order.",
});

export default defineConfig({
  agents: {
    support: {
      model: "claude-sonnet-5-6",
      system: "You handle support for an online shop. Keep your answers short.",
      tools: { lookup },
      skills: ["./skills/returns-policy"],
    },
  },
});
