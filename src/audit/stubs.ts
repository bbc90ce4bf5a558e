import { sql } from "kysely";
import type { Tx } from "../db/database.ts";
import { deriveKey } from "../db/secret.ts";
import { type AuditRecord, isSound, sealOf } from "./chain.ts";

export interface Stub extends Pick<AuditRecord, "actor" | "body"> {
  /** As it is stored. */
  record: AuditRecord;
}

/** Replaces records of one chain with stubs. It takes no lock that an append waits for. */
export async function writeStubs(tx: Tx, secret: string, chain: number, stubs: readonly Stub[]): Promise<void> {
  if (stubs.length === 0) return;
  const key = deriveKey(secret, "audit");
  const positions = stubs.map(({ record }) => record.position);
  const before = await tx
    .selectFrom("audit_records")
    .select(["position", "hash"])
    .where("chain", "=", chain)
    .where(sql<boolean>`position = any(${positions.map((position) => position - 1)}::bigint[])`)
    .execute();
  const hashes = new Map(before.map(({ position, hash }) => [position, hash]));
  const rows = stubs.map(({ record, actor, body }) => {
    const previous = hashes.get(record.position - 1) ?? "";
    // A record that was tampered with loses its content like any other, but must not come out of this looking sound.
    const seal = isSound(key, previous, record) ? sealOf(key, previous, { ...record, actor, body }) : "unsound";
    return sql`(${record.position}::bigint, ${actor}, ${body}, ${seal})`;
  });
  await sql`select set_config('tenantry.erasing', 'on', true)`.execute(tx);
  await sql`
    update audit_records set actor = stub.actor, body = stub.body, seal = stub.seal
    from (values ${sql.join(rows)}) as stub (position, actor, body, seal)
    where chain = ${chain} and audit_records.position = stub.position`.execute(tx);
}
