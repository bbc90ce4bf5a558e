import { createHmac } from "node:crypto";
import type { AuditTables } from "../db/tables/audit.ts";

export type AuditRecord = AuditTables["audit_records"];

/** Covers every column and the record before. Part of the stored format: changing it breaks every existing chain. */
export function hashOf(key: Buffer, previous: string, record: Omit<AuditRecord, "hash" | "seal" | "mark">): string {
  const { chain, position, tenant_id, at, action, actor, session_id, tool, body } = record;
  const fields = [previous, chain, position, tenant_id, at.toISOString(), action, actor, session_id, tool, body];
  return createHmac("sha256", key).update(JSON.stringify(fields)).digest("hex");
}

/**
 * A stub is a record whose actor and body an erasure has changed. It keeps its hash, so the chain and every earlier head still
 * hold, and this vouches for the rest of it and for its place. A rotation seals every record so. Part of the stored format too.
 */
export function sealOf(key: Buffer, previous: string, stub: Omit<AuditRecord, "seal" | "mark">): string {
  return createHmac("sha256", key)
    .update(JSON.stringify(["stub", stub.hash, hashOf(key, previous, stub)]))
    .digest("hex");
}

export function isSound(keys: readonly Buffer[], previous: string, record: AuditRecord): boolean {
  return keys.some((key) =>
    record.seal === null
      ? record.hash === hashOf(key, previous, record)
      : record.seal === sealOf(key, previous, record),
  );
}
