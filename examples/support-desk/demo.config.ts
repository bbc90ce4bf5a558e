// What `tenantry demo` serves: the support desk, with a chat that goes on while a manager decides, and a way to reach a person.
import { defineConfig } from "tenantry";
import desk, { lookup, refund, support } from "./tenantry.config.ts";

export default defineConfig({
  ...desk,
  agents: {
    support: {
      ...support,
      // A refund that goes over its allowance waits in the same way.
      tools: { lookup, refund: { ...refund, approval: { ...refund.approval, wait: "background" } } },
      handoff: { to: "support" },
    },
  },
});
