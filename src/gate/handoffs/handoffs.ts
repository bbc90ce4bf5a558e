// The conversations that wait for a person, or that one has, and who may see them.
import { type RawBuilder, type Selectable, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { hasField } from "../../db/json.ts";
import { type Page, type PageRequest, readPage } from "../../db/page.ts";
import type { SessionTables } from "../../db/tables/sessions.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Session } from "../../sessions/session.ts";
import { identitiesOf, isAdmin } from "../../tenants/roles.ts";
import type { StoredFile } from "../../workspace/files.ts";

export type Handoff = Selectable<SessionTables["handoffs"]>;
export type Queued = Handoff & Pick<Session, "user_id" | "agent_id" | "title">;

/** On a row of `handoffs`. */
const forThem = ({ tenant, roles }: Principal): RawBuilder<boolean> =>
  sql`(handoffs.tenant_id = ${tenant} and role = any(${roles}::text[]))`;

/** Nobody takes their own conversation, where they would be both sides. */
export function mayTake(person: Principal, session: Pick<Session, "user_id">, role: string | undefined): boolean {
  return role !== undefined && person.roles.includes(role) && !identitiesOf(person).includes(session.user_id);
}

export function getHandoff(queries: Queries, sessionId: string): Promise<Handoff | undefined> {
  return queries.selectFrom("handoffs").selectAll().where("session_id", "=", sessionId).executeTakeFirst();
}

/** An admin sees all of the tenant's; anyone else those for their roles. */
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
    .where(isAdmin(viewer) ? sql<boolean>`handoffs.tenant_id = ${viewer.tenant}` : forThem(viewer));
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

/** A file that such a session has mounted, or that one of its messages shows. */
export function findHandedFile(queries: Queries, person: Principal, fileId: string): Promise<StoredFile | undefined> {
  return queries
    .selectFrom("files")
    .selectAll()
    .where((row) => row.and({ tenant_id: person.tenant, id: fileId }))
    .where(sql<boolean>`coalesce(expires_at > now(), true)`)
    .where(sql<boolean>`exists (select from handoffs join sessions on sessions.id = handoffs.session_id where ${forThem(person)}
      and (${hasField("resources", ["file_id"], fileId)} or exists (
        select from events where session_id = sessions.id and type = 'user.message' and ${hasField("body", ["file_id"], fileId)})))`)
    .executeTakeFirst();
}
