// The record of each install, through which workers agree on who does it.
import { sql } from "kysely";
import type { Database, Queries, Tx } from "../../db/database.ts";
import { newId } from "../../db/ids.ts";
import { Refusal } from "../../db/refusal.ts";
import type { PackageTables } from "../../db/tables/environments.ts";
import { deleteTree, type TreeKey } from "../../workspace/trees.ts";

/** An installer that has been silent for five of these is taken for dead. */
export const HEARTBEAT_MS = 2000;
const MAX_PER_TENANT = 20;

type Row = PackageTables["package_installs"];
export type Install = Pick<Row, "digest" | "tenant_id" | "attempt" | "shared">;

const isAlive = sql<boolean>`package_installs.state = 'installing'
  and package_installs.seen_at > now() - ${sql.lit(5 * HEARTBEAT_MS)} * interval '1 ms'`;

export const treeOf = ({ tenant_id, attempt, shared }: Omit<Install, "digest">): TreeKey => ({
  tenant: tenant_id,
  id: `packages ${attempt}`,
  free: shared,
});

export function findInstall(
  queries: Queries,
  digest: string,
): Promise<(Install & Pick<Row, "state" | "failure"> & { alive: boolean }) | undefined> {
  return queries
    .selectFrom("package_installs")
    .select(["digest", "tenant_id", "attempt", "shared", "state", "failure", isAlive.as("alive")])
    .where("digest", "=", digest)
    .executeTakeFirst();
}

/** Undefined if another has begun or finished it. */
export function claimInstall(
  queries: Queries,
  wanted: Pick<Row, "digest" | "tenant_id" | "shared">,
): Promise<Install | undefined> {
  const claim = { ...wanted, attempt: newId("install"), state: "installing" as const, failure: null };
  return queries
    .insertInto("package_installs")
    .values(claim)
    .onConflict((conflict) =>
      conflict
        .column("digest")
        .doUpdateSet({ ...claim, seen_at: sql`now()` })
        .where(sql<boolean>`package_installs.state <> 'ready' and not (${isAlive})`),
    )
    .returning(["digest", "tenant_id", "attempt", "shared"])
    .executeTakeFirst();
}

/** Notes that it still runs or is still used, or how it ended. False if that attempt is no longer on record. */
export async function touchInstall(
  queries: Queries,
  { digest, attempt }: Install,
  outcome: Partial<Pick<Row, "state" | "failure">> = {},
): Promise<boolean> {
  const { numUpdatedRows } = await queries
    .updateTable("package_installs")
    .set({ ...outcome, seen_at: sql`now()` })
    .where((row) => row.and({ digest, attempt }))
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

/** Call this in the transaction that stores its tree. */
export async function finishInstall(tx: Tx, install: Install): Promise<void> {
  if (!(await touchInstall(tx, install, { state: "ready" })))
    throw new Refusal("unavailable", "Another worker took over the install of the packages.");
  await removeWhere(
    tx,
    sql`digest in (select digest from package_installs where tenant_id = ${install.tenant_id} and state = 'ready' and not shared
      order by seen_at desc offset ${sql.lit(MAX_PER_TENANT)})`,
  );
}

/** Leaves it to whoever else waits for it. */
export async function dropInstall(queries: Queries, { digest, attempt }: Install): Promise<void> {
  await queries
    .deleteFrom("package_installs")
    .where((row) => row.and({ digest, attempt, state: "installing" }))
    .execute();
}

export function removeUnusedInstalls(db: Database): Promise<void> {
  return db.transaction((tx) =>
    removeWhere(tx, sql`seen_at < now() - case state when 'ready' then interval '30 days' else interval '1 hour' end`),
  );
}

/** Which of these are still on record. */
export async function storedAttempts(queries: Queries, installs: readonly Install[]): Promise<Set<string>> {
  const digests = installs.map(({ digest }) => digest);
  const rows = await queries.selectFrom("package_installs").select("attempt").where("digest", "in", digests).execute();
  return new Set(rows.map(({ attempt }) => attempt));
}

async function removeWhere(tx: Tx, which: ReturnType<typeof sql>): Promise<void> {
  const removed = await tx
    .deleteFrom("package_installs")
    .where(sql<boolean>`${which}`)
    .returning(["tenant_id", "attempt", "shared"])
    .execute();
  for (const install of removed) await deleteTree(tx, treeOf(install));
}
