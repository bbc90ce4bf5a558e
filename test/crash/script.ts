import { seeded } from "./random.ts";

const TOOLS = ["lookup", "lookup", "credit", "refund", "refund", "bash"];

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
export function crashScript({ prompt, results }) {
  if (prompt === "log") return results.length ? "Done." : { calls: [{ tool: "bash", input: { command: "cat log" } }] };
  const answered = new Set(results.map(({ input }) => orderOf(input)));
  const calls = planOf(prompt)
    .map((step) => step.filter(({ order }) => !answered.has(order)))
    .find((step) => step.length > 0);
  const text = calls ? `Working on ${calls[0].order}.` : `Finished ${prompt}.`;
  return { thinking: "Let me see.", text, calls, chunkDelayMs: 4 };
}
