import { sql } from "kysely";
import type { Blobs } from "../../db/blobs/blobs.ts";
import type { Queries } from "../../db/database.ts";
import type { Computed } from "../../db/tables/sessions.ts";
import { ABOUT_REQUEST } from "../../sessions/log/recorded-requests.ts";
import { teamTree } from "../../sessions/manage/teams.ts";
import type { Session } from "../../sessions/session.ts";
import { sessionTree } from "../../workspace/trees.ts";
import { actedIn, type Person } from "../person.ts";
import { filesIn } from "./files.ts";
import { rowsOf } from "./rows.ts";

const EVENT = ["seq", "id", "type", "body", "sender", "thread_id", "created_at", "processed_at"] as const;
const CALL = [
  "position",
  "id",
  "thread_id",
  "requested_by",
  "server",
  "tool",
  "input",
  "original_input",
  "state",
  "result",
] as const;
const THREAD = ["position", "id", "subagent", "agent", "created_at", "archived_at"] as const;
const HANDOFF = ["position", "role", "asked_by", "reason", "taken_by", "created_at", "taken_at"] as const;
const APPROVAL = [
  "position",
  "id",
  "call_id",
  "requested_by",
  "role",
  "roles",
  "request",
  "status",
  "signatures",
  "decision",
] as const;

/** Each column is named, so that one which holds a secret is never exported by being added. */
export function sessionsOf(blobs: Blobs, { tenant, user }: Person): AsyncGenerator<object> {
  const { queries } = blobs;
  const sessions = queries
    .selectFrom("sessions")
    .selectAll()
    .where((row) => row.and({ tenant_id: tenant, user_id: user }));
  return rowsOf(queries, sessions, "position", (session) => {
    const { id, title, metadata, status, agent_id, agent_version, agent, revision, team, resources } = session;
    const { created_at, updated_at, archived_at } = session;
    const computed = withoutSealed(session.computed ?? {});
    return {
      ...{ id, title, metadata, status, agent_id, agent_version, agent, computed, revision, team, resources },
      ...{ created_at, updated_at, archived_at },
      ...logsOf(queries, session),
      files: filesIn(blobs, sessionTree(session)),
      mounted_files: filesIn(blobs, sessionTree(session, "uploads")),
      attachments: filesIn(blobs, sessionTree(session, "attachments")),
    };
  });
}

function logsOf(queries: Queries, { id, tenant_id }: Session): Record<string, AsyncGenerator<object>> {
  const approvals = queries.selectFrom("approvals").select([...APPROVAL, "created_at", "closed_at"]);
  const transcripts = queries
    .selectFrom("transcripts")
    .select(["id", "subpath"])
    .where((row) => row.and({ project_key: tenant_id, session_id: id }));
  const entries = queries.selectFrom("transcript_entries").select(["position", "entry"]);
  const handoffs = queries.selectFrom("handoffs").select(HANDOFF).where("session_id", "=", id);
  // As they are stored, since whole requests would grow with the square of the session's length.
  const requests = queries
    .selectFrom("recorded_requests")
    .select([...ABOUT_REQUEST, "head_shared", "head_rest", "messages_shared", "messages_rest"])
    .where("session_id", "=", id);
  return {
    handoffs: rowsOf(queries, handoffs, "position"),
    threads: rowsOf(queries, queries.selectFrom("threads").select(THREAD).where("session_id", "=", id), "position"),
    events: rowsOf(queries, queries.selectFrom("events").select(EVENT).where("session_id", "=", id), "seq"),
    calls: rowsOf(queries, queries.selectFrom("calls").select(CALL).where("session_id", "=", id), "position"),
    approvals: rowsOf(queries, approvals.where("session_id", "=", id), "position"),
    requests: rowsOf(queries, requests, "position", ({ position: step, previous: previous_step, ...request }) => ({
      step,
      previous_step,
      ...request,
    })),
    transcripts: rowsOf(queries, transcripts, "id", ({ id, subpath }) => ({
      subpath,
      entries: rowsOf(queries, entries.where("transcript_id", "=", id), "position", ({ entry }) => entry),
    })),
  };
}

export function teamsOf(blobs: Blobs, { tenant, user }: Person): AsyncGenerator<object> {
  const teams = blobs.queries
    .selectFrom("sessions")
    .select(["team", "team_key"])
    .where((row) => row.and({ tenant_id: tenant, user_id: user }))
    .where("team_key", "is not", null);
  return rowsOf(blobs.queries, teams, "team_key", ({ team, team_key }) => ({
    name: team,
    files: filesIn(blobs, teamTree(tenant, team_key as string)),
  }));
}

/** The messages and decisions that the user sent to other users' sessions. Of one sent for another user, only that it was. */
export function sentToOthers(queries: Queries, { tenant, user }: Person): AsyncGenerator<object> {
  const sessions = queries
    .selectFrom("sessions")
    .select(["position", "id"])
    .where("tenant_id", "=", tenant)
    .where("user_id", "<>", user)
    .where(sql<boolean>`exists (select from events where session_id = sessions.id and ${actedIn("sender", user)})`);
  const sent = queries.selectFrom("events").select(EVENT).where(actedIn("sender", user));
  return rowsOf(queries, sessions, "position", ({ id }) => ({
    session_id: id,
    events: rowsOf(queries, sent.where("session_id", "=", id), "seq", (event) =>
      event.sender?.user === user ? event : { ...event, body: undefined },
    ),
  }));
}

/** `mcp` is encrypted, and holds the operator's secrets. */
function withoutSealed({ mcp: _, members, ...computed }: Computed): Computed {
  const each = Object.entries(members ?? {}).map(([id, member]) => [id, member && withoutSealed(member)]);
  return { ...computed, ...(members && { members: Object.fromEntries(each) }) };
}
