import { createHash } from "node:crypto";
import { sql } from "kysely";
import type { Queries, Tx } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { deleteTree, type TreeKey } from "../../workspace/trees.ts";
import type { Session } from "../session.ts";

const MAX_MEMBERS = 32;
/** Messages between teammates, since a person last sent one to any of them. */
export const MAX_EXCHANGES = 40;

export const teamTree = (tenant: string, key: string): TreeKey => ({ tenant, id: key });

/** Makes room in a user's team, which is made if it is new, and gives its key. */
export async function joinTeam(tx: Tx, { tenant, user }: Principal, name: string): Promise<string> {
  const key = `team_${createHash("sha256")
    .update(JSON.stringify([tenant, user, name.normalize()]))
    .digest("hex")}`;
  await tx
    .insertInto("teams")
    .values({ key, tenant_id: tenant })
    .onConflict((conflict) => conflict.column("key").doUpdateSet({ key }))
    .execute();
  if ((await listMembers(tx, key)).length < MAX_MEMBERS) return key;
  throw new Refusal("conflict", `A team has at most ${MAX_MEMBERS} sessions. Archive or delete one first.`);
}

export function listMembers(
  queries: Queries,
  key: string,
): Promise<Pick<Session, "id" | "agent_id" | "title" | "status">[]> {
  return queries
    .selectFrom("sessions")
    .select(["id", "agent_id", "title", "status"])
    .where("team_key", "=", key)
    .where("archived_at", "is", null)
    .orderBy("position")
    .execute();
}

/** Counts a message that one of the team is sent. False if it is one too many from a teammate. */
export async function countMessage(tx: Tx, key: string, from: "person" | "teammate"): Promise<boolean> {
  const { exchanges } = await tx
    .updateTable("teams")
    .set({ exchanges: from === "person" ? 0 : sql`exchanges + 1` })
    .where("key", "=", key)
    .returning("exchanges")
    .executeTakeFirstOrThrow();
  return exchanges <= MAX_EXCHANGES;
}

/** Deletes a team with its folder, if its last session has gone. */
export async function disbandIfEmpty(tx: Tx, tenant: string, key: string): Promise<void> {
  await tx.selectFrom("teams").select("key").where("key", "=", key).forUpdate().execute();
  if (await tx.selectFrom("sessions").select("id").where("team_key", "=", key).executeTakeFirst()) return;
  await tx.deleteFrom("teams").where("key", "=", key).execute();
  await deleteTree(tx, teamTree(tenant, key));
}
