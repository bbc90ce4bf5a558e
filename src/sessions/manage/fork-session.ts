import { sql } from "kysely";
import type { Tx } from "../../db/database.ts";
import { newId } from "../../db/ids.ts";
import { Refusal } from "../../db/refusal.ts";
import { emitWebhook } from "../../tenants/webhooks.ts";
import { publishOutputs } from "../../workspace/files.ts";
import { copyTree, readTree, SESSION_PARTS, sessionTree } from "../../workspace/trees.ts";
import type { Session } from "../session.ts";

/** What a fork takes over. Its usage starts from nothing, and it is in no team. */
const INHERITED = [
  ...["tenant_id", "user_id", "agent_id", "agent_version", "agent", "environment_id", "lifecycle", "title", "metadata"],
  ...["budget_cents", "transcript_id", "last_seq", "network", "vault_ids", "resources", "revision", "computed"],
  ...["async_tools", "client_tools", "unheard", "packages", "trimmed"],
];

/** A thread that was stopped hears the results of its last calls with its next task. JSON operators would refuse a NUL. */
const IN_LAST_EXCHANGE = sql`(
  select strpos(exchange::text, calls.tool_use_id) > 0 from thread_exchanges
  where session_id = calls.session_id and thread_id = calls.thread_id order by position desc limit 1)`;

/** Makes a new session with a copy of a locked one's events, threads, transcripts and files. */
export async function forkSession(tx: Tx, source: Session): Promise<Session> {
  if (source.status !== "idle" || source.turn || source.background || source.handed_off) {
    const waits = source.turn
      ? "in the middle of a turn"
      : source.handed_off
        ? "for a person to give it back"
        : "on a call";
    const state = source.status === "idle" ? `waiting ${waits}` : source.status;
    throw new Refusal(
      "conflict",
      `Session ${source.id} is ${state}. Only an idle session with no open call can be forked.`,
    );
  }
  const id = newId("sesn");
  const copy = (table: string, key: string, columns: readonly string[], only = sql`true`): Promise<unknown> => {
    const list = sql.join(columns.map((column) => sql.id(column)));
    return sql`
      insert into ${sql.id(table)} (${sql.id(key)}, ${list})
      select ${id}, ${list} from ${sql.id(table)} where ${sql.id(key)} = ${source.id} and ${only}`.execute(tx);
  };
  await copy("sessions", "id", INHERITED);
  const fork = await tx
    .updateTable("sessions")
    .set({ origin_id: source.origin_id ?? source.id })
    .where("id", "=", id)
    .returningAll()
    .executeTakeFirstOrThrow();
  await copy(
    "events",
    "session_id",
    ["seq", "id", "type", "body", "sender", "created_at", "processed_at", "thread_id"],
    sql`processed_at is not null`,
  );
  // Repeating a call whose outcome is unknown needs an approval in the fork too, and its model must hear of those that have ended.
  const call = [
    "tool_use_id",
    "id",
    "tenant_id",
    "turn_id",
    "requested_by",
    "server",
    "tool",
    "input",
    "original_input",
    "effect",
    "state",
    "result",
    "thread_id",
  ];
  const unheard = sql`id = any(${source.unheard ?? []}::text[])`;
  await copy("calls", "session_id", call, sql`(state = 'unknown' or ${unheard} or ${IN_LAST_EXCHANGE})`);
  await copy("mcp_listings", "session_id", ["server", "tools"]);
  await copy("exchanges", "session_id", ["position", "exchange"]);
  await copy("thread_exchanges", "session_id", ["thread_id", "position", "exchange"]);
  await copy("recorded_requests", "session_id", [
    ...["position", "event_id", "thread_id", "kind", "model", "bytes", "previous", "error", "created_at"],
    ...["head_shared", "head_rest", "messages_shared", "messages_rest"],
  ]);
  await sql`
    insert into threads (session_id, id, subagent, agent, created_at, archived_at)
    select ${id}, id, subagent, agent, created_at, archived_at from threads where session_id = ${source.id} order by position`.execute(
    tx,
  );
  await copy(
    "transcripts",
    "session_id",
    ["project_key", "subpath", "mtime", "summary"],
    sql`project_key = ${source.tenant_id}`,
  );
  await sql`
    insert into transcript_entries (transcript_id, uuid, entry)
    select copy.id, uuid, entry
    from transcripts original
      join transcripts copy using (project_key, subpath)
      join transcript_entries on transcript_id = original.id
    where project_key = ${source.tenant_id} and original.session_id = ${source.id} and copy.session_id = ${id}
    order by position`.execute(tx);
  for (const part of [undefined, ...SESSION_PARTS])
    await copyTree(tx, sessionTree(source, part), sessionTree(fork, part));
  await publishOutputs(tx, fork, await readTree(tx, sessionTree(fork)));
  await emitWebhook(tx, fork.tenant_id, { type: "session.created", id });
  return fork;
}
