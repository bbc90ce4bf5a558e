import type { Step } from "../../db/tables/calls.ts";
import type { McpError, RefusalDetails, SessionError, StopReason } from "../log/events.ts";

/** How a turn ended. */
export interface Ending {
  stop: StopReason;
  error?: SessionError | McpError;
  /** Why the model refused. */
  details?: RefusalDetails | null;
  /** For an agent that has `output`. */
  output?: unknown;
}

export const COMPLETED: Ending = { stop: { type: "end_turn" } };

/** Why the model refused, if the provider said. */
export function refusalIn({ stop_details }: Step): RefusalDetails | null {
  const { category = null, explanation = null } = stop_details ?? {};
  return stop_details ? ({ type: "refusal", category, explanation } as RefusalDetails) : null;
}

export function failure(message: string, type: SessionError["type"] = "unknown_error"): Ending {
  return { stop: { type: "retries_exhausted" }, error: { type, message, retry_status: { type: "exhausted" } } };
}
