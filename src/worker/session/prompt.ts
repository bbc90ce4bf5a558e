import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { firstRows } from "../../db/first-rows.ts";
import type { Turn } from "../../db/tables/sessions.ts";
import type { Message, Notice, StoredEvent } from "../../sessions/log/events.ts";
import { disarmed, noticeOf } from "./notice.ts";

/** Of the events that a notice is made from. It has room for less, but an inline image takes none there. */
const MAX_BYTES = 16 * 2 ** 20;

/** What a turn begins with: any news since the last one, and then its message. It is the same whenever it is read. */
export async function readOpening(
  queries: Queries,
  sessionId: string,
  turn: Turn,
  opener: Message | Notice,
): Promise<Message> {
  const unasked = opener.type === "session.notice";
  const own = unasked ? [] : disarmed(opener.content);
  const notice = turn.news || unasked ? await readNotice(queries, sessionId, turn.news ?? [], unasked) : [];
  return { type: "user.message", content: [...notice, ...own] };
}

async function readNotice(
  queries: Queries,
  sessionId: string,
  ids: string[],
  unasked: boolean,
): Promise<Message["content"]> {
  const named = sql<boolean>`session_id = ${sessionId} and id = any(${ids}::text[])`;
  const logged = queries.selectFrom("events").select(["seq", "id", "body", "sender", "processed_at"]).where(named);
  const [events, calls] = await Promise.all([
    firstRows(queries, logged.$castTo<StoredEvent>(), {
      key: "seq",
      order: "desc",
      limit: ids.length,
      maxBytes: MAX_BYTES,
    }),
    queries.selectFrom("calls").selectAll().where(named).execute(),
  ]);
  const found = new Map([...events.rows, ...calls].map((item) => [item.id, item]));
  return noticeOf(
    ids.flatMap((id) => found.get(id) ?? []),
    unasked,
    events.more ? ids.length - found.size : 0,
  );
}
