import { createHmac } from "node:crypto";
import type { AuditTables } from "../db/tables/audit.ts";

export type AuditRecord = AuditTables["audit_records"];

/** Covers every column and the record before. Part of the stored format: changing it breaks every existing chain. */
export function hashOf(key: Buffer, previous: string, record: Omit<AuditRecord, "hash" | "seal">): string {
  const { chain, position, tenant_id, at, action, actor, session_id, tool, body } = record;
  const fields = [previous, chain, position, tenant_id, at.toISOString(), action, actor, session_id, tool, body];
  return createHmac("sha256", key).update(JSON.stringify(fields)).digest("hex");
}
