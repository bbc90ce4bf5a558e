import { isWait } from "../../clients/standing.ts";
import { textOf } from "../../testing/conversation.ts";
import { closesTurn, isUse, type LoggedEvent, type Use } from "../../testing/event-log.ts";
import type { DetailedReply, Reply } from "../../testing/reply.ts";
import { type Differs, inputFor } from "./leave-out.ts";

/** Ends a turn that the model did not end itself. */
export const FILLER = "(The model said no more.)";

/** Gives the function that turns a stretch of the session's events into the model's replies. Call it on each in order. */
export function scriptWriter(
  kept: LoggedEvent[],
  threads: LoggedEvent[][],
  differs: Differs,
): (events: LoggedEvent[]) => Reply[] {
  const inThreads = new Set(threads.flat().map(({ id }) => id));
  const firstUses = new Set(
    new Map(
      kept
        .filter(isUse)
        .map((use) => [use.call_id ?? use.id, use.id] as const)
        .reverse(),
    ).values(),
  );
  const tasks = threads.flatMap(tasksOf);

  const callOf = (use: Use): NonNullable<DetailedReply["calls"]>[number] => {
    const delegates = use.type === "agent.tool_use" && use.name === "agent" && use.evaluated_permission !== "deny";
    const at = delegates ? tasks.findIndex(({ prompt }) => prompt === use.input.prompt) : -1;
    const task = at < 0 ? undefined : tasks.splice(at, 1)[0];
    const replies = repliesIn(task?.events ?? []);
    if (replies.length === 0) replies.push(FILLER);
    return { tool: toolOf(use), input: inputFor(use, differs), ...(delegates && { replies }) };
  };

  function repliesIn(events: LoggedEvent[]): Reply[] {
    const replies: Reply[] = [];
    let [texts, calls, error]: [string[], DetailedReply["calls"], string] = [[], undefined, "The request failed."];
    for (const event of events) {
      if (event.type === "agent.message" && !event.person) texts.push(textOf(event.content));
      // Calls follow the end of the request that made them. A step that made none goes with the next.
      else if (event.type === "span.model_request_end") calls = undefined;
      else if (event.type === "session.error") error = event.error.message;
      else if (firstUses.has(event.id)) {
        if (!calls) {
          calls = [];
          replies.push({ text: texts.splice(0).join("\n\n") || undefined, calls });
        }
        calls.push(callOf(event as Use));
      } else if ("stop_reason" in event && (closesTurn(event) || endsTask(event))) {
        const [text, { type }] = [texts.splice(0).join("\n\n"), event.stop_reason];
        if (type === "retries_exhausted") replies.push({ error: { status: 400, message: error } });
        // The agent's process asks once more after a refusal.
        else if (type === "refusal") replies.push({ text: text || undefined, stopReason: type }, { stopReason: type });
        else if (text || !("output" in event)) replies.push(text || FILLER);
        calls = undefined;
      }
    }
    return replies;
  }
  return (events) => repliesIn(events.filter(({ id }) => !inThreads.has(id)));
}

const endsTask = (event: LoggedEvent): boolean => event.type === "session.thread_status_idle" && !isWait(event);

function tasksOf(thread: LoggedEvent[]): { prompt: string; events: LoggedEvent[] }[] {
  const tasks = [];
  for (const event of thread) {
    if (event.type === "agent.thread_message_received")
      tasks.push({ prompt: textOf(event.content), events: [] as LoggedEvent[] });
    tasks.at(-1)?.events.push(event);
  }
  return tasks;
}

/** An MCP server's tool may share its short name with another. A member's full names depend on its place in the roster. */
function toolOf(use: Use): string {
  const isRemote = use.type === "agent.mcp_tool_use" && !["app", "client", "team"].includes(use.mcp_server_name);
  return isRemote && !use.subagent ? `mcp__${use.mcp_server_name}__${use.name}` : use.name;
}
