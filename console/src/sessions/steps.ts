import { textIn } from "../../../src/clients/content.ts";
import { noteIn, refusalIn } from "../../../src/clients/status-text.ts";
import type { SessionEvent } from "../api/types.ts";
import { callsIn } from "../chat/calls.ts";
import { shown } from "../format.ts";
import { handoffLine } from "../handoffs/handoff.ts";

export interface Step {
  id: string;
  at: string | null | undefined;
  kind: "message" | "note" | "model" | "tool" | "error";
  name: string;
  detail: string;
  /** Why it did not succeed. */
  error?: string | undefined;
  state?: string | undefined;
  ms?: number | undefined;
  cost?: number | null | undefined;
}

const LEAD = "the coordinator";
const UNSUCCESSFUL = ["failed", "denied", "may have happened"];

const between = (from: string, to: string | null | undefined): number | undefined =>
  to ? Date.parse(to) - Date.parse(from) : undefined;

export const tokens = (read: number, written: number): string =>
  `${read.toLocaleString()} tokens in, ${written.toLocaleString()} out`;

/** The rows of a timeline. */
export function stepsIn(events: readonly SessionEvent[]): Step[] {
  const calls = callsIn(events);
  const ends = new Map(
    events.flatMap((event) =>
      event.type === "span.model_request_end" ? [[event.model_request_start_id, event] as const] : [],
    ),
  );
  return events.flatMap((event): Step[] => {
    const [base, call, end] = [{ id: event.id, at: event.processed_at }, calls.get(event.id), ends.get(event.id)];
    if (call)
      return [
        {
          ...base,
          kind: "tool",
          name: event.subagent ? `${shown(event.subagent)} › ${call.tool}` : call.tool,
          detail: shown(JSON.stringify({ ...call.input, ...call.decision?.edits })),
          error: UNSUCCESSFUL.includes(call.state) ? shown(call.result) : undefined,
          state: call.state,
          ms: between(call.began, call.ended),
        },
      ];
    if (event.type === "user.message" || event.type === "agent.message")
      return [
        {
          ...base,
          kind: "message",
          name: event.actor ?? "agent",
          detail: textIn(event.content),
          state: event.person ? "person" : event.stopped && "stopped",
        },
      ];
    if (event.type === "agent.thread_message_sent" || event.type === "agent.thread_message_received") {
      const name =
        "to_session_thread_id" in event ? `to ${event.to_agent_name ?? LEAD}` : `from ${event.from_agent_name ?? LEAD}`;
      return [{ ...base, kind: "message", name: shown(name), detail: textIn(event.content) }];
    }
    if (event.type === "agent.tool_display") {
      const name = calls.get(event.tool_use_id)?.tool ?? "tool";
      return [{ ...base, kind: "tool", name, detail: shown(JSON.stringify(event.value)), state: "shown" }];
    }
    if (event.handoff)
      return [{ ...base, kind: "note", name: "handoff", detail: handoffLine(event.handoff, event.actor) }];
    if (event.type === "session.error")
      return [{ ...base, kind: "error", name: "error", detail: "", error: shown(event.error.message) }];
    if (noteIn(event)) return [{ ...base, kind: "note", name: "note", detail: shown(noteIn(event)) }];
    const refusal = event.type === "session.status_idle" && refusalIn(event);
    if (refusal) return [{ ...base, kind: "error", name: "refusal", detail: "", error: shown(refusal) }];
    if (event.type === "session.status_idle" && event.stop_reason.type === "budget_reached")
      return [{ ...base, kind: "note", name: "budget", detail: "The turn was stopped here, as a budget was spent." }];
    if (event.type === "user.interrupt")
      return [{ ...base, kind: "note", name: "interrupt", detail: `Sent by ${shown(event.actor)}.` }];
    if (event.type !== "span.model_request_start") return [];
    const usage = end?.model_usage;
    const detail = usage
      ? tokens(
          usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
          usage.output_tokens,
        )
      : "";
    return [
      {
        ...base,
        kind: "model",
        name: end?.model ?? "model",
        detail,
        state: end?.is_error ? "failed" : undefined,
        ms: between(event.processed_at, end?.processed_at),
        cost: end?.cost_usd,
      },
    ];
  });
}
