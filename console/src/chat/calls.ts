import { textIn } from "../../../src/clients/content.ts";
import type { Input, SessionEvent } from "../api/types.ts";

export interface Call {
  id: string;
  tool: string;
  builtin: boolean;
  subagent: string | undefined;
  input: Input;
  state: "waiting" | "running" | "done" | "denied" | "failed" | "not run" | "asked again";
  began: string;
  ended?: string | null | undefined;
  result?: string;
  /** Who decided it, and what they changed. */
  decision?: { by: string | undefined; edits: Input };
}

/** A call whose result comes while it waits was cancelled, or its approval expired. */
const REFUSED: Partial<Record<Call["state"], Call["state"]>> = { denied: "denied", waiting: "not run" };

/** Puts each call together from its events, by the id of the first. */
export function callsIn(events: readonly SessionEvent[]): Map<string, Call> {
  const calls = new Map<string, Call>();
  const finish = (
    id: string,
    {
      content,
      is_error,
      processed_at,
    }: { content?: { type: string }[]; is_error?: boolean | null; processed_at?: string | null },
  ): void => {
    const call = calls.get(id);
    if (call)
      Object.assign(call, {
        result: textIn(content),
        ended: processed_at,
        state: REFUSED[call.state] ?? (is_error ? "failed" : "done"),
      });
  };
  for (const event of events) {
    if (
      event.type === "agent.tool_use" ||
      event.type === "agent.mcp_tool_use" ||
      event.type === "agent.custom_tool_use"
    ) {
      const { id, name: tool, input, subagent, evaluated_permission: verdict, processed_at: began } = event;
      const state = verdict === "ask" ? "waiting" : verdict === "deny" ? "denied" : "running";
      // A call that needs a second approval is closed and opened again in one stroke.
      const closed =
        verdict === "ask" &&
        [...calls.values()].findLast(
          (call) =>
            call.tool === tool &&
            call.state === "failed" &&
            (call.decision || "connect" in event) &&
            call.ended === began,
        );
      if (closed) closed.state = "asked again";
      calls.set(id, { id, tool, input, subagent, began, state, builtin: event.type === "agent.tool_use" });
    } else if (event.type === "user.tool_confirmation") {
      const call = calls.get(event.tool_use_id);
      const edits = Object.fromEntries(
        Object.entries({ ...call?.decision?.edits, ...event.input }).filter(
          ([name, value]) => JSON.stringify(value) !== JSON.stringify(call?.input[name]),
        ),
      );
      if (call)
        Object.assign(call, {
          // A credential's request may be confirmed after its call has gone on.
          state: call.ended
            ? call.state
            : event.result === "deny"
              ? "denied"
              : event.still_needed
                ? "waiting"
                : "running",
          decision: { by: event.actor, edits },
        });
    } else if (event.type === "agent.tool_result") finish(event.tool_use_id, event);
    else if (event.type === "agent.mcp_tool_result") finish(event.mcp_tool_use_id, event);
    else if (event.type === "user.custom_tool_result") finish(event.custom_tool_use_id, event);
    else if (event.type === "session.status_idle" && event.stop_reason.type === "end_turn")
      for (const call of calls.values()) if (call.state === "running") call.state = "not run";
  }
  return calls;
}
