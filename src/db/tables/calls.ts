import type { Generated } from "kysely";
import type { Outcome } from "../../config/policy-types.ts";
import type { Json, OptionalJson } from "../json.ts";

/** A content block as the Messages API writes it. Its other fields depend on `type`, and are kept as they came. */
export interface StepBlock {
  type: string;
  id?: string;
  text?: string;
  [field: string]: unknown;
}

/** One whole response of the model on a session's main thread. */
export interface Step {
  id: string;
  model: string;
  content: StepBlock[];
  stop_reason: string | null;
  stop_details?: { category?: string | null; explanation?: string | null } | null;
  usage: Record<string, unknown>;
  /** What the provider did to the request, such as dropping a thinking block. */
  input_transformations?: { type: string }[] | null;
  /** By tool-use id: the calls with numbers that JavaScript would round, and each one's input as the model wrote it. */
  inexact?: Record<string, { json: string; numbers: string[] }>;
}

interface Inline {
  type: "base64";
  media_type: string;
  data: string;
}

/** A document is a PDF, and only a client's tool gives one. */
export type ResultBlock =
  | { type: "text"; text: string }
  | { type: "image"; source: Inline }
  | { type: "document"; source: Inline; title?: string | null; context?: string | null };

/** What the model is told of a call. */
export interface CallResult {
  content: ResultBlock[];
  isError: boolean;
}

/** What a call in the background keeps of its turn. */
export interface Deferral {
  /** The event that began the turn. The call runs as its sender. */
  from: string;
  /** What the model was told in place of a result. */
  told: string;
  /** Whether the agent's process wanted a person asked, by its own rules. */
  asks: boolean;
}

export interface CallTables {
  /** The steps of each session's open turn. */
  journal: {
    session_id: string;
    position: Generated<number>;
    step: Json<Step>;
  };
  /** The ledger. */
  calls: {
    session_id: string;
    tool_use_id: string;
    /** Globally unique; the tool sees it as `call.id`. */
    id: string;
    position: Generated<number>;
    tenant_id: string;
    turn_id: string;
    requested_by: string;
    subagent: string | null;
    /** The thread of that subagent. Null on a call that an earlier release recorded. */
    thread_id: Generated<string | null>;
    /** Its tool-use event, once clients have been told of it. */
    event_id: string | null;
    server: string;
    tool: string;
    input: Json<Record<string, unknown>>;
    /** What the model asked for, if an approver then edited it. */
    original_input: OptionalJson<Record<string, unknown>>;
    effect: "none" | "idempotent" | "once";
    state: "open" | "asked" | "decided" | "started" | Outcome;
    result: OptionalJson<CallResult>;
    /** Set once it has been left to wait while its turn goes on. */
    background: OptionalJson<Deferral>;
  };
}
