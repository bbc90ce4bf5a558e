import type { Connectable, Input } from "./types.ts";

export interface Approval {
  id: string;
  status: string;
  session_id: string;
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
  rule: string;
  connect: Connectable | null;
  editable: string[];
  remember: string[];
  suggested_rules: string[];
  reason: string | null;
  blocked_path: string | null;
  decided_by: string | null;
  edited_input: Input | null;
  deny_message: string | null;
  created_at: string;
  expires_at: string | null;
  escalates_at: string | null;
  escalates_to: string[];
  escalated_at: string | null;
}
