import type { Generated } from "kysely";
import type { Json, OptionalJson } from "../json.ts";

export type GrantScope = "input" | "suggested" | "tool";
export type ApprovalStatus = "pending" | "allowed" | "denied" | "expired" | "cancelled";

/** What the CLI offers a user interface about a call. */
export interface Presentation {
  title?: string;
  description?: string;
  reason?: string;
  blocked_path?: string;
  /** Rules that would allow calls like this one. */
  suggested_rules?: string[];
}

/** What a user must connect before a call can go on. */
export interface Connect {
  url: string;
  /** Its name in the config's `services`, if it is there. */
  service: string | null;
  oauth: boolean;
}

/** Names one of a tenant's running totals. */
export interface TotalKey {
  name: string;
  /** A digest of whose it is. */
  key: string;
  /** 0 is for ever. */
  withinMs: number;
}

/** An allowance that a call goes over. */
export interface Overdraft extends TotalKey {
  rule: string;
  per: string;
  used: string;
  max: string;
}

/** What a write would replace, as it was when the approval was asked for. */
export interface Replaced {
  found: "nothing" | "text" | "binary" | "too_large" | "unreadable";
  size_bytes?: number;
  text?: string;
}

/** What a person is asked to approve. An edit that leaves it pending replaces `input`, and nothing else changes. */
export interface ApprovalRequest extends Presentation {
  server: string;
  tool: string;
  input: Record<string, unknown>;
  /** Of the agent's version and the tool's definition. An approval holds for no other. */
  fingerprint: string;
  /** What asked for it, such as `rules[0]`. */
  rule: string;
  /** The roles that `rule` named, whoever may decide by now. */
  roles?: string[];
  /** Who may decide too, from `escalates_at` on. */
  escalateTo?: string[] | undefined;
  overdrafts?: Overdraft[] | undefined;
  /** Counts the inputs that it has had. Left out, it is 1. */
  revision?: number;
  /** For an edit of a file tool's path: where it may lead. */
  folders?: { path: string; writable: boolean }[] | undefined;
  /** For the built-in `write`. It holds for `file_path` alone, which an edit may have changed since. */
  replaces?: (Replaced & { file_path: string }) | undefined;
  editable: string[];
  /** The ways it may be remembered. */
  remember: GrantScope[];
  /** The digest of `input` leaves this folder out, as it differs by session. */
  workspace: string;
  subagent?: string;
  /** Set if a credential meets it, and no decision can. */
  connect?: Connect | undefined;
  /** With `connect`: the call has started, and is known to have failed for want of it. */
  stopped?: boolean | undefined;
  /** Whether the conversation goes on meanwhile. */
  background?: true | undefined;
}

export interface Decision {
  by: string;
  /** The admin whose key acted for `by`. */
  via?: string | undefined;
  /** The roles that this decision speaks for: none, if it was the requester's own. */
  roles: string[];
  /** The whole input, if it was edited. */
  input?: Record<string, unknown>;
  answers?: Record<string, string>;
  message?: string;
}

/** One person's "allow". */
export interface Signature extends Decision {
  at?: string;
  /** The requirement that they were asked about. */
  asked?: { rule: string; roles: string[] };
  /** The rules of the overdrafts that they were shown. */
  saw?: string[] | undefined;
}

export interface ApprovalTables {
  approvals: {
    /** The id of the tool-use event. */
    id: string;
    position: Generated<number>;
    tenant_id: string;
    session_id: string;
    tool_use_id: string;
    call_id: string;
    agent_id: string;
    /** The session's user. */
    owner: string;
    requested_by: string;
    /** Everyone who counts as having asked, and so cannot decide for a role. */
    requesters: string[];
    /** The first of the roles that it was given to. Without one, the owner or an admin decides. */
    role: string | null;
    /** Every role that may decide now. An earlier release stored only `role`. */
    roles: string[] | null;
    people: Generated<number>;
    /** Those that count towards `people`. */
    signatures: OptionalJson<Signature[]>;
    request: Json<ApprovalRequest>;
    /** With `request.connect`: a credential that has one of these tags meets it. */
    credential_tags: string[] | null;
    status: Generated<ApprovalStatus>;
    /** The one that closed it. */
    decision: OptionalJson<Decision>;
    created_at: Generated<Date>;
    expires_at: Date | null;
    /** Null once it has. */
    escalates_at: Date | null;
    escalated_at: Date | null;
    closed_at: Date | null;
    /** Counts approvals as they close. A trigger sets it. */
    closed_position: Generated<number | null>;
  };
  grants: {
    id: string;
    position: Generated<number>;
    tenant_id: string;
    user_id: string;
    agent_id: string;
    server: string;
    tool: string;
    scope: GrantScope;
    /** Of `input` or `rules`, whichever the scope uses. */
    digest: string;
    input: OptionalJson<Record<string, unknown>>;
    rules: OptionalJson<string[]>;
    granted_by: string;
    created_at: Generated<Date>;
  };
}
