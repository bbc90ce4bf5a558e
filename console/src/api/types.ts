import type { BetaManagedAgentsSessionEvent } from "@anthropic-ai/sdk/resources/beta/sessions/events";
import type { BetaManagedAgentsSession } from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import type { LastOutcome } from "../../../src/clients/outcomes.ts";

export type { BetaManagedAgentsAgent as Agent } from "@anthropic-ai/sdk/resources/beta/agents/agents";
export type { BetaFileMetadata as StoredFile } from "@anthropic-ai/sdk/resources/beta/files";
export type { Approval } from "./approval.ts";
export type { Me } from "./me.ts";

export type Input = Record<string, unknown>;
export type Session = BetaManagedAgentsSession & { user: string; last_outcome: LastOutcome | null };

type OwnEvent = { id: string; processed_at: string } & (
  | { type: "agent.tool_display"; tool_use_id: string; value: unknown }
  | { type: "session.notice" }
);

/** With Tenantry's extra events and fields. */
export type SessionEvent = (BetaManagedAgentsSessionEvent | OwnEvent) & {
  actor?: string;
  subagent?: string;
  input?: Input;
  still_needed?: number;
  output?: unknown;
  model?: string;
  cost_usd?: number | null;
  roles?: string[];
  people?: number;
  background?: true;
  outcome?: "denied" | "cancelled" | "unknown";
  goes_on_as?: string;
  stopped?: true;
  person?: { name?: string };
  handoff?: HandoffChange;
};

export interface HandoffChange {
  status: "waiting" | "taken" | "returned" | "cancelled";
  name?: string;
}

export interface Handoff {
  session_id: string;
  status: "none" | "waiting" | "taken";
  /** Null if the agent has no handoff. */
  role: string | null;
  user: string;
  agent: string;
  title: string | null;
  reason: string | null;
  asked_by: "agent" | "user" | null;
  taken_by: string | null;
  name: string | null;
  can_take: boolean;
  created_at: string | null;
  taken_at: string | null;
}

export interface Limits {
  usd_per_month?: number;
  concurrent_turns?: number;
  requests_per_minute?: number;
  memory_mb?: number;
  storage_mb?: number;
}

/** What a user can give a credential for. */
export interface Connectable {
  url: string;
  service: string | null;
  oauth: boolean;
}

export interface Tenant {
  id: string;
  name: string;
  vars: Record<string, string>;
  limits: Limits;
  has_model_key: boolean;
  /** A name in the config, the settings of its own that are no secret, or null for the default. */
  provider: string | { type: string } | null;
  version: number;
  created_at: string;
}

/** Where a tenant stands this month. */
export interface MonthlyBudget {
  tenant: string;
  usd_per_month: number | null;
  spent_usd: number;
  left_usd: number | null;
  stopped_sessions: number;
}
