import type { SelectQueryBuilder } from "kysely";
import type { Queries } from "../db/database.ts";
import { type Page, type PageRequest, readPage, readPages } from "../db/page.ts";
import { acceptedKeys, type ServerSecret, secretsOf } from "../db/secret.ts";
import type { Tables } from "../db/tables/index.ts";
import { type TimeRange, within } from "../db/time-range.ts";
import { type AuditRecord, isSound } from "./chain.ts";

const VERIFY_BATCH = 500;

export interface AuditFilter extends Partial<Pick<AuditRecord, "session_id" | "action" | "actor" | "tool">> {
  at: TimeRange;
  /** The last `seq` to give. */
  upTo?: number;
}

export interface Head {
  seq: number;
  hash: string;
}

export interface Verification {
  /** The last record that is sound, as are all before it. */
  head: Head;
  problem?: { seq: number; reason: "altered" | "missing" };
}

function recordsOf(queries: Queries, chain: number): SelectQueryBuilder<Tables, "audit_records", AuditRecord> {
  return queries.selectFrom("audit_records").selectAll().where("chain", "=", chain);
}

export function listRecords(
  queries: Queries,
  chain: number,
  { at, upTo, ...fields }: AuditFilter,
  page: PageRequest,
): Promise<Page<AuditRecord>> {
  const records = recordsOf(queries, chain)
    .where((row) => row.and(fields))
    .where(within("at", at));
  return readPage(queries, upTo === undefined ? records : records.where("position", "<=", upTo), page);
}

export async function lastSeq(queries: Queries, chain: number): Promise<number> {
  const last = await recordsOf(queries, chain).orderBy("position", "desc").limit(1).executeTakeFirst();
  return last?.position ?? 0;
}

/** Whether one record was written with the secret, in its place. */
export async function isAuthentic(queries: Queries, secret: ServerSecret, record: AuditRecord): Promise<boolean> {
  const previous = await recordsOf(queries, record.chain)
    .where("position", "=", record.position - 1)
    .executeTakeFirst();
  return isSound(acceptedKeys(secret, "audit"), previous?.hash ?? "", record);
}

/** Whoever can write to the database can cut records off the end unseen. Only an `earlier` head, kept elsewhere, shows that. */
export async function verifyChain(
  queries: Queries,
  secret: ServerSecret,
  chain: number,
  earlier?: Head,
): Promise<Verification> {
  await secretsOf(secret).refresh();
  const keys = acceptedKeys(secret, "audit");
  const stored = await queries.selectFrom("audit_heads").select("seq").where("chain", "=", chain).executeTakeFirst();
  let head: Head = { seq: 0, hash: "" };
  const broken = (reason: "altered" | "missing"): Verification => ({ head, problem: { seq: head.seq + 1, reason } });

  for await (const record of readPages(queries, recordsOf(queries, chain), { limit: VERIFY_BATCH, order: "asc" })) {
    if (record.position > head.seq + 1) return broken("missing");
    const replaced = record.position === earlier?.seq && record.hash !== earlier.hash;
    if (replaced || !isSound(keys, head.hash, record)) return broken("altered");
    head = { seq: record.position, hash: record.hash };
  }
  return head.seq < Math.max(stored?.seq ?? 0, earlier?.seq ?? 0) ? broken("missing") : { head };
}
