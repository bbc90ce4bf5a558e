import type { Connectable, Input } from "./types.ts";

/** What a write would replace. */
export interface Replaced {
  file_path: string;
  found: "nothing" | "text" | "binary" | "too_large" | "unreadable";
  size_bytes?: number;
  text?: string;
}

export interface Approval {
  id: string;
  status: string;
  tenant: { id: string; name: string };
  session_id: string;
  session_user: string;
  /** Null once it has closed. */
  conversation: { version: number; messages_since: number } | null;
  agent: string;
  subagent: string | null;
  server: string;
  tool: string;
  input: Input;
  requested_by: string;
  by: string | null;
  roles: string[];
  people: number;
  decisions: { user: string; result: string; edited: boolean }[];
  revision: number;
  can_decide: boolean;
  can_reassign: boolean;
  rule: string;
  allowances: { name: string }[];
  connect: Connectable | null;
  editable: string[];
  remember: string[];
  suggested_rules: string[];
  reason: string | null;
  blocked_path: string | null;
  decided_by: string | null;
  edited_input: Input | null;
  original_input: Input | null;
  replaces: Replaced | null;
  answers: Record<string, string> | null;
  deny_message: string | null;
  created_at: string;
  expires_at: string | null;
  escalates_at: string | null;
  escalates_to: string[];
  escalated_at: string | null;
  closed_at: string | null;
}
