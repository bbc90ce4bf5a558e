import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import type { Exchange } from "../../db/tables/exchanges.ts";
import type { Write } from "../state/apply.ts";

export async function readExchanges(queries: Queries, sessionId: string): Promise<Exchange[]> {
  const rows = await queries
    .selectFrom("exchanges")
    .select("exchange")
    .where("session_id", "=", sessionId)
    .orderBy("position")
    .execute();
  return rows.map(({ exchange }) => exchange);
}

/** The write that takes a session's exchanges from `stored` to `next`, which shares the ones that stay and adds at least one. */
export function saveExchanges(stored: readonly Exchange[], next: readonly Exchange[]): Write {
  const kept = next.findIndex((exchange, position) => exchange !== stored[position]);
  const rows = next.slice(kept).map((exchange, n) => sql`(${kept + n}::int, ${json(exchange)}::json)`);
  const added = sql`exchanged as (
    insert into exchanges (session_id, position, exchange) select id, given.* from session, (values ${sql.join(rows)}) given
    on conflict (session_id, position) do update set exchange = excluded.exchange)`;
  if (next.length >= stored.length) return { parts: [added] };
  const dropped = sql`dropped as (delete from exchanges where session_id = (select id from session) and position >= ${next.length})`;
  return { parts: [added, dropped] };
}
