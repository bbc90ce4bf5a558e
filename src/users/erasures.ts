import type { Selectable } from "kysely";
import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { ErasureTables } from "../db/tables/erasures.ts";

export type Erasure = Selectable<ErasureTables["erasures"]>;

/** An erasure has begun. */
export const ERASURES_TOPIC = "erasures";

/** Oldest first. */
export function erasuresOf(queries: Queries, tenant: string, subject: string): Promise<Erasure[]> {
  return queries
    .selectFrom("erasures")
    .selectAll()
    .where((row) => row.and({ tenant_id: tenant, subject }))
    .orderBy("position")
    .execute();
}

export function unfinishedErasures(queries: Queries): Promise<Erasure[]> {
  return queries.selectFrom("erasures").selectAll().where("finished_at", "is", null).orderBy("position").execute();
}

export function beingErased(): Refusal {
  return new Refusal("conflict", "This user is being erased, or was just now. Try again once that is done.");
}

/** A tenant's audit log outlives it, and nothing could finish erasing a user from that. */
export async function refuseIfErasing(queries: Queries, tenant: string): Promise<void> {
  const erasure = await queries
    .selectFrom("erasures")
    .select("id")
    .where("tenant_id", "=", tenant)
    .where("sealed_user", "is not", null)
    .executeTakeFirst();
  if (erasure)
    throw new Refusal("conflict", "One of this tenant's users is being erased. Try again once that is done.");
}
