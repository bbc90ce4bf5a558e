import { faultsIn } from "./unbroken.ts";

type Call = [tool: string, input: object];

/** A task for `follow`: each step is a batch of calls. The name keeps one thread's conversation apart from another's. */
export const plan = (name: string, ...steps: Call[][]) => `${name}: ${JSON.stringify(steps)}`;

/** The call that gives a subagent such a task. */
export const delegate = (subagent: string, name: string, ...steps: Call[][]): Call => [
  "agent",
  { subagent_type: subagent, description: "Help", prompt: plan(name, ...steps) },
];

/** A script for any thread: it makes the calls of its plan step by step, and then says that it is done. */
export function follow({ prompt, results }) {
  const [, name, json] = /^([\w-]+): (\[.*\])$/s.exec(prompt) ?? [];
  if (!name) return "Noted.";
  let made = 0;
  const next = JSON.parse(json).find((step) => {
    made += step.length;
    return made > results.length;
  });
  return next ? { calls: next.map(([tool, input]) => ({ tool, input })) } : `${name} is done.`;
}

/** As `faultsIn`, for the conversations of subagents too. */
export const faultsInThreads = (requests) => faultsIn(requests, ["main", "subagent"]);

/** A session's threads, the primary first, each with its events. */
export async function threadsOf(client, session_id: string) {
  const threads = [];
  for await (const thread of client.beta.sessions.threads.list(session_id)) {
    const events = [];
    for await (const event of client.beta.sessions.threads.events.list(thread.id, { session_id })) events.push(event);
    threads.push({ ...thread, events });
  }
  return threads;
}

/** The types of events, less those that every model request has. */
export const typesOf = (events) => events.map(({ type }) => type).filter((type) => !type.startsWith("span."));
