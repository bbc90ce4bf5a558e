import type { Connect, GrantScope } from "../../db/tables/approvals.ts";
import type { ResultBlock } from "../../db/tables/calls.ts";
import type { AgentSpec } from "../../db/tables/records.ts";
import type { ServerToolUse } from "../../db/tables/sessions.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Wait } from "../../db/tables/threads.ts";

export interface TextBlock {
  type: "text";
  text: string;
}

export type StopReason = { type: "end_turn" } | { type: "retries_exhausted" } | { type: "refusal" } | Wait;

export interface RefusalDetails {
  type: "refusal";
  /** The provider can add to these. */
  category: "cyber" | "bio" | "frontier_llm" | "reasoning_extraction" | "general_harms" | "cryptanalysis" | null;
  explanation: string | null;
}

export interface SessionError {
  type:
    | "unknown_error"
    | "model_overloaded_error"
    | "model_rate_limited_error"
    | "model_request_failed_error"
    | "billing_error";
  message: string;
  retry_status: { type: "retrying" } | { type: "exhausted" } | { type: "terminal" };
}

export interface McpError extends Omit<SessionError, "type"> {
  type: "mcp_connection_failed_error" | "mcp_authentication_failed_error";
  mcp_server_name: string;
}

/** `amount` is in whole cents. */
export interface Money {
  amount: string;
  currency: "USD";
}

export interface Budget {
  type: "limit";
  max_list_cost: Money;
}

export interface UsageTotals {
  list_cost: Money;
  input_tokens: number;
  output_tokens: number;
  cache_read_input_tokens: number;
  cache_creation: { ephemeral_5m_input_tokens: number; ephemeral_1h_input_tokens: number };
  server_tool_use: ServerToolUse;
  active_seconds: number;
}

export interface ModelUsage {
  input_tokens: number;
  output_tokens: number;
  cache_read_input_tokens: number;
  cache_creation_input_tokens: number;
}

export interface ToolUse {
  /** The `call.id` that its tool gets. It stays when the call goes on under another event. An earlier release left it out. */
  call_id?: string;
  name: string;
  input: Record<string, unknown>;
  evaluated_permission: "allow" | "ask" | "deny";
  subagent?: string;
  /** On a call that waits for its caller's credential. */
  connect?: Connect;
  /** On a call that waits for holders of a role: those that it was first given to, and how many if more than one. */
  roles?: string[];
  people?: number;
  /** On a call that waits while the conversation goes on. */
  background?: true;
}

export interface ToolOutcome {
  content: ResultBlock[];
  is_error: boolean;
  /** Left out for a call that plainly succeeded or failed. */
  outcome?: "denied" | "cancelled" | "unknown";
  /** The tool-use event under which the call goes on. */
  goes_on_as?: string;
}

export const IMAGE_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp"] as const;

type Source = { type: "base64"; media_type: string; data: string } | { type: "file"; file_id: string };

export type MessageBlock =
  | TextBlock
  | { type: "image"; source: Source }
  | {
      type: "document";
      source: Source | { type: "text"; media_type: "text/plain"; data: string };
      title?: string | null;
      context?: string | null;
    };

/** An admin's instructions, which go to the model with the message before them. */
export interface SystemMessage {
  type: "system.message";
  content: TextBlock[];
}

/** What a client's own tool gave. It takes effect as it is stored. */
export interface ClientResult {
  type: "user.custom_tool_result";
  custom_tool_use_id: string;
  content: (MessageBlock | SearchResult)[];
  is_error: boolean;
}

export interface SearchResult {
  type: "search_result";
  source: string;
  title: string;
  content: TextBlock[];
  citations: { enabled: boolean };
}

export type ClientEvent = UserEvent | Confirmation | ClientResult | SystemMessage;

export interface Message {
  type: "user.message";
  content: MessageBlock[];
  /** The teammate that sent it. */
  from_session_id?: string;
  /** What a front end calls it. */
  client_id?: string;
}

/** Begins a turn with no message, since the model has news to hear. */
export interface Notice {
  type: "session.notice";
}

/** A change in who has the conversation. `name` is that of the person who made it. */
export interface HandoffChange {
  status: "waiting" | "taken" | "returned" | "cancelled";
  name?: string;
}

/** What a client sends. These wait in the inbox until a worker acts on them. */
export type UserEvent = Message | { type: "user.interrupt"; session_thread_id?: string };

/** A person's decision on a call. It takes effect as it is stored. */
export interface Confirmation {
  type: "user.tool_confirmation";
  /** The id of the tool-use event. */
  tool_use_id: string;
  result: "allow" | "deny";
  deny_message?: string | null;
  interrupt?: boolean;
  input?: Record<string, unknown>;
  remember?: GrantScope;
  answers?: Record<string, string>;
  revision?: number;
  messages_seen?: number;
  /** Set by the server, on an allow that is not the last that the call needs. */
  still_needed?: number;
}

export type ThreadStatus =
  | { type: "session.thread_status_running" }
  | { type: "session.thread_status_rescheduled" }
  | { type: "session.thread_status_terminated" }
  | { type: "session.thread_status_idle"; stop_reason: StopReason; stop_details: RefusalDetails | null };

/** The primary thread's agent goes unnamed in a message. */
type ThreadEvent =
  | ((ThreadStatus | { type: "session.thread_created"; workflow_run_id: null }) & {
      session_thread_id: string;
      agent_name: string;
    })
  | { type: "agent.thread_message_sent"; to_session_thread_id: string; to_agent_name?: string; content: TextBlock[] }
  | {
      type: "agent.thread_message_received";
      from_session_thread_id: string;
      from_agent_name?: string;
      content: TextBlock[];
    };

export type EventBody =
  | ClientEvent
  | ThreadEvent
  | Notice
  | ({ type: "agent.custom_tool_use" } & Pick<ToolUse, "call_id" | "name" | "input">)
  /** `stopped`: it is as much as was written before an interrupt. `person`: they wrote it, not the model. */
  | { type: "agent.message"; content: TextBlock[]; stopped?: true; person?: { name?: string } }
  | { type: "agent.tool_display"; tool_use_id: string; value: unknown }
  | { type: "agent.thinking"; content?: TextBlock[] }
  | { type: "agent.thread_context_compacted" }
  | ({ type: "agent.tool_use" } & ToolUse)
  | ({ type: "agent.tool_result"; tool_use_id: string } & ToolOutcome)
  | ({ type: "agent.mcp_tool_use"; mcp_server_name: string } & ToolUse)
  | ({ type: "agent.mcp_tool_result"; mcp_tool_use_id: string } & ToolOutcome)
  | { type: "span.model_request_start" }
  | {
      type: "span.model_request_end";
      model_request_start_id: string;
      is_error: boolean;
      model_usage: ModelUsage;
      model: string;
      cost_usd: number | null;
      /** Only for a response that was cut off, whose output was counted from its length. */
      estimated?: true;
    }
  /** `event_id` is the message or notice whose turn begins. */
  | { type: "session.status_running"; event_id?: string }
  | { type: "session.status_rescheduled" }
  | {
      type: "session.status_idle";
      stop_reason: StopReason;
      stop_details: RefusalDetails | null;
      output?: unknown;
      /** Only if no turn is open: how many are queued. */
      turns_left?: number;
      /** On the end of a turn that was interrupted. */
      stopped?: true;
    }
  | { type: "session.status_terminated" }
  | { type: "session.error"; error: SessionError | McpError }
  | { type: "session.usage"; usage: UsageTotals; budget: Budget | null }
  | { type: "session.updated"; agent: { id: string; version: number; spec: AgentSpec }; revision: string }
  | { type: "session.updated"; handoff: HandoffChange }
  | { type: "session.updated"; title?: string | null; metadata?: Record<string, string>; budget?: Budget | null };

export interface StoredEvent<Body extends EventBody = EventBody> {
  seq: number;
  id: string;
  body: Body;
  sender: Principal | null;
  processed_at: Date | null;
  /** Set unless it is the primary thread's. */
  thread_id?: string | null | undefined;
}

/** An event that streams hear of before it is stored, under its final id. `at` is in epoch milliseconds. */
export interface EarlyEvent {
  kind: "early";
  id: string;
  at: number;
  body: { type: "span.model_request_start" };
}

/**
 * A glimpse of an event still being written, under the id it will have. Best effort, and never stored. `at` is how much text
 * came before, as a text can be sent twice. An earlier release leaves it out. `thread` is set unless it is the primary's.
 */
export type Preview = { thread?: string } & (
  | { kind: "start"; id: string; type: "agent.message" | "agent.thinking" }
  | { kind: "text"; id: string; text: string; at?: number }
);
