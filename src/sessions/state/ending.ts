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

export function failure(message: string, type: SessionError["type"] = "unknown_error"): Ending {
  return { stop: { type: "retries_exhausted" }, error: { type, message, retry_status: { type: "exhausted" } } };
}
