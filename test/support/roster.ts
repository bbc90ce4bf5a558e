const task = (calls) => JSON.stringify(calls.map(([tool, input]) => ({ tool, input })));

/** A call for `obeyAll`, which has the member of that name make these calls. */
export const delegate = (name: string, ...calls: [tool: string, input: object][]) => [
  "agent",
  { subagent_type: name, description: "Help", prompt: task(calls) },
];

/** Like `obey`, but each agent ends by repeating its results, so that a member's reach its coordinator. */
export const obeyAll = ({ prompt, results }) => {
  const calls = results.length === 0 && prompt.startsWith("[") ? JSON.parse(prompt) : [];
  return calls.length > 0 ? { calls } : `Done: ${results.map(({ text }) => text).join(" | ")}`;
};
