import type { AuditEntry } from "../audit/audit.ts";
import type { Http } from "./context.ts";

/** The audit entry for a change that the caller made. A user may be named "operator" too, hence `actor_type`. */
export function changeBy(
  { var: { caller } }: Http,
  tenant: string,
  action: string,
  details: Record<string, unknown> = {},
): AuditEntry {
  const [actor, actor_type] = caller === "operator" ? [caller, caller] : [caller.user, "user"];
  return { tenant, action, actor, details: { actor_type, ...details } };
}
