import { defineConfig } from "tenantry";
import { z } from "zod";

const invoice = z.object({
  vendor: z.string(),
  number: z.string(),
  date: z.iso.date(),
  currency: z.string().length(3).describe("An ISO 4217 code."),
  total: z.number(),
});

export default defineConfig({
  agents: {
    extractor: {
      model: "claude-sonnet-5-6",
      system: "Extract the fields of the attached invoice. Copy what is printed, and never guess.",
      output: invoice,
      // The conversation and the session's copy of the invoice are destroyed once the answer is given.
      lifecycle: "ephemeral",
    },
  },
});
