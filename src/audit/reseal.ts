import { sql } from "kysely";
import type { Database } from "../db/database.ts";
import { acceptedKeys, deriveKey, type Secrets } from "../db/secret.ts";
import { isSound, sealOf } from "./chain.ts";
import { allowRewrites, lockStubs } from "./stubs.ts";

/** A record may hold a call's whole input. */
const BATCH = 200;

export interface Resealed {
  records: number;
  /** Records that were tampered with. They get no seal, and so still fail. */
  unsound: number;
}

/**
 * Has the current secret vouch for every record that another signed, those of deleted tenants too. Each keeps its hash, so
 * heads that were noted earlier still hold. Were the old key kept to check them instead, it could forge a stub of any.
 */
export async function resealLog(db: Database, secrets: Secrets, progress: (done: Resealed) => void): Promise<Resealed> {
  const done = { records: 0, unsound: 0 };
  for (const { chain } of await db.queries.selectFrom("audit_heads").select("chain").execute()) {
    for (let after: number | undefined = 0; after !== undefined; progress(done))
      after = await resealBatch(db, secrets, chain, after, done);
  }
  return done;
}

/** Gives the position to go on after, or undefined at the chain's end. */
function resealBatch(
  db: Database,
  secrets: Secrets,
  chain: number,
  after: number,
  done: Resealed,
): Promise<number | undefined> {
  const [key, accepted] = [deriveKey(secrets, "audit"), acceptedKeys(secrets, "audit")];
  return db.transaction(async (tx) => {
    await lockStubs(tx, sql`(select id from tenants where position = ${chain})`);
    const records = await tx
      .selectFrom("audit_records as record")
      .selectAll()
      .select(
        sql<string>`coalesce((select hash from audit_records
          where chain = record.chain and position = record.position - 1), '')`.as("previous"),
      )
      .where("chain", "=", chain)
      .where("position", ">", after)
      .where("mark", "is distinct from", secrets.mark)
      .orderBy("position")
      .limit(BATCH)
      .execute();
    const sound = records.filter((record) => isSound(accepted, record.previous, record));
    await allowRewrites(tx);
    await sql`
      update audit_records set seal = renewed.seal, mark = ${secrets.mark}
      from unnest(
        ${sound.map(({ position }) => position)}::bigint[],
        ${sound.map((record) => sealOf(key, record.previous, record))}::text[]
      ) as renewed (position, seal)
      where chain = ${chain} and audit_records.position = renewed.position`.execute(tx);
    done.records += sound.length;
    done.unsound += records.length - sound.length;
    return records[BATCH - 1]?.position;
  });
}
