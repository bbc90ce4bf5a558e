import { obey, order } from "./session.ts";

/** A call for `obeyAll`, which has the member of that name make these calls. */
export const delegate = (name: string, ...calls: [tool: string, input: object][]) => [
  "agent",
  { subagent_type: name, description: "Help", prompt: order(...calls).content[0].text },
];

/** Like `obey`, but each agent ends by repeating its results, so that a member's reach its coordinator. */
export function obeyAll(request) {
  const reply = obey(request);
  return reply.calls?.length > 0 ? reply : `Done: ${request.results.map(({ text }) => text).join(" | ")}`;
}
