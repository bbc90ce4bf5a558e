import { type RawBuilder, type SelectQueryBuilder, sql } from "kysely";
import type { Queries, Tx } from "../../db/database.ts";
import { type Page, type PageRequest, readPage } from "../../db/page.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Tables } from "../../db/tables/index.ts";
import type { SessionStatus } from "../../db/tables/sessions.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { type TimeRange, within } from "../../db/time-range.ts";
import { isAdmin } from "../../tenants/roles.ts";
import { type Session, VERSION, type Versioned } from "../session.ts";
import { type ActivityPage, type ActivityRequest, readByActivity } from "./by-activity.ts";
import { hasOutcome } from "./last-outcome.ts";
import { mentions } from "./mentions.ts";

export interface SessionFilter {
  userId?: string | undefined;
  /** Each must be in the session's title or in one of its messages. */
  words?: string[] | undefined;
  deploymentId?: string | undefined;
  agentId?: string | undefined;
  agentVersion?: number | undefined;
  statuses?: SessionStatus[] | undefined;
  outcomes?: string[] | undefined;
  created: TimeRange;
  includeArchived: boolean;
}

/** The visibility rule: an admin sees the tenant's sessions, anyone else only their own. */
function visibleTo(queries: Queries, viewer: Principal): SelectQueryBuilder<Tables, "sessions", Session> {
  const sessions = queries.selectFrom("sessions").selectAll().where("tenant_id", "=", viewer.tenant);
  return isAdmin(viewer) ? sessions : sessions.where("user_id", "=", viewer.user);
}

export function canSee(viewer: Principal, session: Session): boolean {
  return session.tenant_id === viewer.tenant && (isAdmin(viewer) || session.user_id === viewer.user);
}

/** The same for a session that does not exist and one that is somebody else's. */
export function noSuchSession(id: string): Refusal {
  return new Refusal("not_found", `There is no session ${JSON.stringify(id)} for this key. Check the id and the key.`);
}

export function getSession(queries: Queries, viewer: Principal, id: string): Promise<Versioned> {
  return visibleTo(queries, viewer)
    .select(VERSION)
    .where("id", "=", id)
    .executeTakeFirstOrThrow(() => noSuchSession(id));
}

/** Takes the same lock as `lockSession`. */
export function lockVisibleSession(tx: Tx, viewer: Principal, id: string): Promise<Session> {
  return visibleTo(tx, viewer)
    .where("id", "=", id)
    .forNoKeyUpdate()
    .executeTakeFirstOrThrow(() => noSuchSession(id));
}

/** The part of a filter that reads each session's log, and so is tried last. */
const costly = ({ outcomes, words }: SessionFilter): RawBuilder<boolean> =>
  sql`${hasOutcome(outcomes)} and ${mentions(words)}`;

/** The rest of a filter. */
function narrowed(
  queries: Queries,
  viewer: Principal,
  filter: SessionFilter,
): SelectQueryBuilder<Tables, "sessions", Session> {
  let query = visibleTo(queries, viewer).where(within("created_at", filter.created));
  if (filter.userId !== undefined) query = query.where("user_id", "=", filter.userId);
  if (filter.agentId !== undefined) query = query.where("agent_id", "=", filter.agentId);
  if (filter.agentVersion !== undefined) query = query.where("agent_version", "=", filter.agentVersion);
  if (filter.deploymentId !== undefined) query = query.where("deployment_id", "=", filter.deploymentId);
  if (filter.statuses) query = query.where("status", "in", filter.statuses);
  return filter.includeArchived ? query : query.where("archived_at", "is", null);
}

/** PostgreSQL would compile the test for an outcome, which takes longer than running it. */
function withoutJit<Found>(
  queries: Queries,
  { outcomes }: SessionFilter,
  read: (reader: Queries) => Promise<Found>,
): Promise<Found> {
  if (!outcomes) return read(queries);
  return queries.transaction().execute(async (tx) => {
    await sql`set local jit = off`.execute(tx);
    return read(tx);
  });
}

export function listSessions(
  queries: Queries,
  viewer: Principal,
  filter: SessionFilter,
  request: PageRequest,
): Promise<Page<Session>> {
  return withoutJit(queries, filter, (reader) =>
    readPage(reader, narrowed(reader, viewer, filter).where(costly(filter)), request),
  );
}

export function listSessionsByActivity(
  queries: Queries,
  viewer: Principal,
  filter: SessionFilter,
  request: ActivityRequest,
): Promise<ActivityPage> {
  return withoutJit(queries, filter, (reader) =>
    readByActivity(reader, narrowed(reader, viewer, filter), costly(filter), request),
  );
}

export async function sessionExists(queries: Queries, id: string): Promise<boolean> {
  return (await queries.selectFrom("sessions").select("id").where("id", "=", id).executeTakeFirst()) !== undefined;
}
