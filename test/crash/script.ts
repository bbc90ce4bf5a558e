import { seeded } from "./random.ts";

export const MCP_TOOLS = ["track", "ship", "cancel"];
const TOOLS = ["lookup", "lookup", "credit", "refund", "refund", "bash", "bash", ...MCP_TOOLS];

/** The content of the PDF that is attached to a message, if one is. */
export const notesOf = (prompt: string) =>
  prompt !== "log" && seeded(`notes ${prompt}`)(2) === 0 ? `%PDF-1.4\nNotes on ${prompt}.` : undefined;

/** The steps of the turn that a message asks for, each a list of calls. Every call is for an order of its own. */
export function planOf(prompt: string) {
  const random = seeded(prompt);
  return Array.from({ length: 1 + random(3) }, (_, step) =>
    Array.from({ length: 1 + random(3) }, (_, index) => {
      const [tool, order] = [TOOLS[random(TOOLS.length)], `${prompt}-${step}-${index}`];
      const input =
        tool === "bash"
          ? { command: `echo ${order} >> log; echo ${order} done` }
          : { order, ms: random(80), ask: random(8) === 0 };
      return { tool, order, input };
    }),
  );
}

export const orderOf = (input) => input.order ?? input.command.split(" ")[1];

/** Like a real model, it knows only its conversation: a call that it cannot see there, it makes again. */
export function crashScript({ prompt, results, tools }) {
  if (prompt === "log") return results.length ? "Done." : { calls: [{ tool: "bash", input: { command: "cat log" } }] };
  const answered = new Set(results.map(({ input }) => orderOf(input)));
  // A session has no tools of a server that has never answered it.
  const offered = (tool) => !MCP_TOOLS.includes(tool) || tools.includes(`mcp__crm__${tool}`);
  const calls = planOf(prompt)
    .map((step) => step.filter(({ tool, order }) => offered(tool) && !answered.has(order)))
    .find((step) => step.length > 0);
  const text = calls ? `Working on ${calls[0].order}.` : `Finished ${prompt}.`;
  return { thinking: "Let me see.", text, calls, chunkDelayMs: 4 };
}
