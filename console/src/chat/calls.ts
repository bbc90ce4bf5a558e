import { textIn } from "../../../src/clients/content.ts";
import type { Input, SessionEvent } from "../api/types.ts";

export interface Call {
  id: string;
  tool: string;
  /** What a customer sees it called. */
  name: string;
  builtin: boolean;
  input: Input;
  state: "waiting" | "running" | "done" | "denied" | "failed" | "not run" | "asked again" | "may have happened";
  /** Who must approve it, unless that is the session's own user. */
  approvers: { roles: string[]; people: number };
  /** Whether the conversation goes on while it waits. */
  background: boolean;
  began: string;
  ended?: string | null | undefined;
  result?: string;
  /** Who decided it, and what they changed. */
  decision?: { by: string | undefined; edits: Input; answers: Record<string, string> | undefined };
  /** What its tool has shown the front end. */
  displays: { id: string; value: unknown }[];
}

type Of<Type> = Extract<SessionEvent, { type: Type }>;
type Use = Of<"agent.tool_use" | "agent.mcp_tool_use" | "agent.custom_tool_use">;
type Result = Of<"agent.tool_result" | "agent.mcp_tool_result" | "user.custom_tool_result">;

const OUTCOMES = { denied: "denied", cancelled: "not run", unknown: "may have happened" } as const;
/** For events from before results had an `outcome`. A call whose result came while it waited was cancelled, or expired. */
const REFUSED: Partial<Record<Call["state"], Call["state"]>> = { denied: "denied", waiting: "not run" };

/** Whether the turn waits for a call, so that Stop would cancel it. */
export const holdsTurn = ({ state, background }: Call): boolean => state === "waiting" && !background;

function begin(event: Use): Call {
  const { id, name: tool, input, subagent, evaluated_permission: verdict, roles = [], people = 1 } = event;
  const builtin = event.type === "agent.tool_use";
  return {
    ...{ id, tool, builtin, input, began: event.processed_at, displays: [] },
    name: builtin && tool === "ask_user" ? "Question" : `${subagent ? `${subagent} › ` : ""}${tool}`,
    state: verdict === "ask" ? "waiting" : verdict === "deny" ? "denied" : "running",
    approvers: { roles, people },
    background: event.background ?? false,
  };
}

function decide(
  call: Call | undefined,
  event: Of<"user.tool_confirmation"> & { answers?: Record<string, string> },
): void {
  if (!call) return;
  const edits = Object.entries({ ...call.decision?.edits, ...event.input }).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(call.input[name]),
  );
  call.decision = { by: event.actor, edits: Object.fromEntries(edits), answers: event.answers };
  // A credential's request may be confirmed after its call has gone on.
  if (!call.ended) call.state = event.result === "deny" ? "denied" : event.still_needed ? "waiting" : "running";
}

function finish(call: Call | undefined, { content, is_error, processed_at, outcome, goes_on_as }: Result): void {
  if (!call) return;
  call.result = textIn(content);
  call.ended = processed_at;
  if (goes_on_as) call.state = "asked again";
  else call.state = outcome ? OUTCOMES[outcome] : (REFUSED[call.state] ?? (is_error ? "failed" : "done"));
}

/** Before results had `goes_on_as`, a call that needed a second approval was only closed and opened again in one stroke. */
function markAskedAgain(earlier: Call[], event: Use): void {
  const closed = earlier.findLast(
    ({ tool, state, decision, ended }) =>
      tool === event.name && state === "failed" && (decision || "connect" in event) && ended === event.processed_at,
  );
  if (closed) closed.state = "asked again";
}

/** Puts each call together from its events, by the id of the first. */
export function callsIn(events: readonly SessionEvent[]): Map<string, Call> {
  const calls = new Map<string, Call>();
  for (const event of events) {
    const { type } = event;
    if (type === "agent.tool_use" || type === "agent.mcp_tool_use" || type === "agent.custom_tool_use") {
      if (event.evaluated_permission === "ask") markAskedAgain([...calls.values()], event);
      calls.set(event.id, begin(event));
    } else if (type === "user.tool_confirmation") decide(calls.get(event.tool_use_id), event);
    else if (type === "agent.tool_display") calls.get(event.tool_use_id)?.displays.push(event);
    else if (type === "agent.tool_result") finish(calls.get(event.tool_use_id), event);
    else if (type === "agent.mcp_tool_result") finish(calls.get(event.mcp_tool_use_id), event);
    else if (type === "user.custom_tool_result") finish(calls.get(event.custom_tool_use_id), event);
    else if (type === "session.status_idle" && event.stop_reason.type === "end_turn")
      for (const call of calls.values()) if (call.state === "running" && !call.background) call.state = "not run";
  }
  return calls;
}
