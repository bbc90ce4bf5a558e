import type { Generated } from "kysely";
import type { Json, OptionalJson } from "../json.ts";
import type { Step } from "./calls.ts";
import type { Exchange } from "./exchanges.ts";
import type { AgentSpec } from "./records.ts";
import type { ServerToolUse, Tokens } from "./sessions.ts";

/** What holds up work that is not over. */
export type Wait = { type: "budget_reached" } | { type: "requires_action"; event_ids: string[] };

export type Counts = Tokens & ServerToolUse & { cost_nanos: number };

export interface ThreadTables {
  /** One for each subagent that a session has started. The primary thread has no row: it is the session. */
  threads: { [Count in keyof Counts]: Generated<number> } & {
    session_id: string;
    id: string;
    position: Generated<number>;
    /** The name by which its agent calls it. */
    subagent: string;
    agent: Json<{ id: string; version: number; spec: AgentSpec }>;
    /** The call that gave it the task that it is on. Null once that has ended. */
    tool_use_id: string | null;
    /** The model's last response on that task. */
    step: OptionalJson<Step>;
    waits_for: OptionalJson<Wait>;
    /** Null while it is idle. */
    running_since: Date | null;
    /** Up to `running_since`. */
    active_ms: Generated<number>;
    created_at: Generated<Date>;
    updated_at: Generated<Date>;
    archived_at: Date | null;
  };
  /** What `exchanges` is to the primary thread. */
  thread_exchanges: { session_id: string; thread_id: string; position: number; exchange: Json<Exchange> };
}
