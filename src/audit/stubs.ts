import { type RawBuilder, sql } from "kysely";
import type { Tx } from "../db/database.ts";
import { acceptedKeys, deriveKey, type ServerSecret, secretsOf } from "../db/secret.ts";
import { type AuditRecord, isSound, sealOf } from "./chain.ts";

const STUB_LOCKS = 7400_0004;

export interface Stub extends Pick<AuditRecord, "actor" | "body"> {
  /** As it is stored. */
  record: AuditRecord;
}

/** For whoever reads a tenant's records in order to seal them. No append waits for it. */
export async function lockStubs(tx: Tx, tenant: string | RawBuilder<unknown>): Promise<void> {
  await sql`select pg_advisory_xact_lock(${sql.lit(STUB_LOCKS)}, hashtext(${tenant}))`.execute(tx);
}

/** Lets this transaction past the trigger that keeps records from changing. */
export async function allowRewrites(tx: Tx): Promise<void> {
  await sql`select set_config('tenantry.erasing', 'on', true)`.execute(tx);
}

/** Replaces records of one chain with stubs. It takes no lock that an append waits for. */
export async function writeStubs(tx: Tx, secret: ServerSecret, chain: number, stubs: readonly Stub[]): Promise<void> {
  if (stubs.length === 0) return;
  const [key, accepted, { mark }] = [deriveKey(secret, "audit"), acceptedKeys(secret, "audit"), secretsOf(secret)];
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
    const seal = isSound(accepted, previous, record) ? sealOf(key, previous, { ...record, actor, body }) : "unsound";
    return sql`(${record.position}::bigint, ${actor}, ${body}, ${seal})`;
  });
  await allowRewrites(tx);
  await sql`
    update audit_records set actor = stub.actor, body = stub.body, seal = stub.seal, mark = ${mark || null}
    from (values ${sql.join(rows)}) as stub (position, actor, body, seal)
    where chain = ${chain} and audit_records.position = stub.position`.execute(tx);
}
