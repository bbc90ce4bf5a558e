// The conversations that wait for a person, or that one has, and who may see them.
import { type RawBuilder, type Selectable, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { type Page, type PageRequest, readPage } from "../../db/page.ts";
import type { SessionTables } from "../../db/tables/sessions.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Session } from "../../sessions/session.ts";
import { identitiesOf, isAdmin } from "../../tenants/roles.ts";

export type Handoff = Selectable<SessionTables["handoffs"]>;
export type Queued = Handoff & Pick<Session, "user_id" | "agent_id" | "title">;

/** On a row of `handoffs`. */
export const forThem = ({ tenant, roles }: Principal): RawBuilder<boolean> =>
  sql`(handoffs.tenant_id = ${tenant} and role = any(${roles}::text[]))`;

/** An admin sees all of the tenant's; anyone else those for their roles. */
export const inTheirQueue = (viewer: Principal): RawBuilder<boolean> =>
  isAdmin(viewer) ? sql`handoffs.tenant_id = ${viewer.tenant}` : forThem(viewer);

/** Nobody takes their own conversation, where they would be both sides. */
export function mayTake(person: Principal, session: Pick<Session, "user_id">, role: string | undefined): boolean {
  return role !== undefined && person.roles.includes(role) && !identitiesOf(person).includes(session.user_id);
}

export function getHandoff(queries: Queries, sessionId: string): Promise<Handoff | undefined> {
  return queries.selectFrom("handoffs").selectAll().where("session_id", "=", sessionId).executeTakeFirst();
}

export function listHandoffs(
  queries: Queries,
  viewer: Principal,
  status: "waiting" | "taken" | undefined,
  page: PageRequest,
): Promise<Page<Queued>> {
  let open = queries
    .selectFrom("handoffs")
    .innerJoin("sessions", "sessions.id", "session_id")
    .selectAll("handoffs")
    .select(["user_id", "agent_id", "title"])
    .where(inTheirQueue(viewer));
  if (status) open = open.where("taken_by", status === "taken" ? "is not" : "is", null);
  return readPage(queries, queries.selectFrom(open.as("open")).selectAll(), page);
}

/** The session, while it waits for someone with one of the principal's roles, or such a person has it. */
export function findHandedSession(
  queries: Queries,
  person: Principal,
  sessionId: string,
): Promise<Session | undefined> {
  return queries
    .selectFrom("sessions")
    .selectAll()
    .where("id", "=", sessionId)
    .where(sql<boolean>`exists (select from handoffs where session_id = sessions.id and ${forThem(person)})`)
    .executeTakeFirst();
}
