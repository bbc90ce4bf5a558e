import type { Audit, AuditEntry } from "../../audit/audit.ts";
import type { Tx } from "../../db/database.ts";
import type { Call } from "./ledger.ts";

/** A transaction that has locked a session, with the audit log. A change and its record commit together or not at all. */
export interface AuditedTx {
  tx: Tx;
  audit: Audit;
}

export function callEntry(call: Call, action: string, details: Record<string, unknown> = {}): AuditEntry {
  return {
    tenant: call.tenant_id,
    action,
    actor: call.requested_by,
    session_id: call.session_id,
    tool: call.tool,
    input: call.input,
    details: {
      call_id: call.id,
      server: call.server,
      ...(call.subagent && { subagent: call.subagent }),
      ...(call.original_input && { original_input: call.original_input }),
      ...details,
    },
  };
}
