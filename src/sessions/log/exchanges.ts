import { type RawBuilder, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import type { Exchange } from "../../db/tables/exchanges.ts";
import type { Write } from "../state/apply.ts";

/** With no `thread`, the primary's. */
export async function readExchanges(queries: Queries, sessionId: string, thread?: string): Promise<Exchange[]> {
  const { rows } = await sql<{ exchange: Exchange }>`
    select exchange from ${tableOf(thread)} where session_id = ${sessionId} ${inThread(thread)} order by position`.execute(
    queries,
  );
  return rows.map(({ exchange }) => exchange);
}

/** The write that takes a thread's exchanges from `stored` to `next`, which shares the ones that stay and adds at least one. */
export function saveExchanges(stored: readonly Exchange[], next: readonly Exchange[], thread?: string): Write {
  const kept = next.findIndex((exchange, position) => exchange !== stored[position]);
  const rows = next.slice(kept).map((exchange, n) => sql`(${kept + n}::int, ${json(exchange)}::json)`);
  const [key, owner] = thread ? [sql`session_id, thread_id`, sql`id, ${thread}::text`] : [sql`session_id`, sql`id`];
  const added = sql`exchanged as (
    insert into ${tableOf(thread)} (${key}, position, exchange) select ${owner}, given.* from session, (values ${sql.join(rows)}) given
    on conflict (${key}, position) do update set exchange = excluded.exchange)`;
  if (next.length >= stored.length) return { parts: [added] };
  const dropped = sql`dropped as (delete from ${tableOf(thread)}
    where session_id = (select id from session) ${inThread(thread)} and position >= ${next.length})`;
  return { parts: [added, dropped] };
}

const tableOf = (thread: string | undefined): RawBuilder<unknown> =>
  sql.table(thread ? "thread_exchanges" : "exchanges");
const inThread = (thread: string | undefined): RawBuilder<unknown> => (thread ? sql`and thread_id = ${thread}` : sql``);
