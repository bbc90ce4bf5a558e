// Which workers are up, and which of the config's agents each has. During a rolling deploy they differ.
import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { SILENT_SINCE } from "../../sessions/dispatch/hold-jobs.ts";

export async function checkIn(queries: Queries, id: string, agents: string[]): Promise<void> {
  await queries
    .insertInto("workers")
    .values({ id, agents, seen_at: sql`now()` })
    .onConflict((conflict) => conflict.column("id").doUpdateSet({ agents, seen_at: sql`now()` }))
    .execute();
}

/** Also forgets the workers that died. */
export async function checkOut(queries: Queries, id: string): Promise<void> {
  await queries
    .deleteFrom("workers")
    .where((row) => row("id", "=", id).or("seen_at", "<", SILENT_SINCE))
    .execute();
}

export async function anotherWorkerHas(queries: Queries, agent: string): Promise<boolean> {
  const able = queries
    .selectFrom("workers")
    .select("id")
    .where("seen_at", ">", SILENT_SINCE)
    .where(sql<boolean>`${agent} = any(agents)`);
  return (await able.executeTakeFirst()) !== undefined;
}
