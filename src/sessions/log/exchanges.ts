import type { Queries, Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import type { Exchange } from "../../db/tables/exchanges.ts";

export async function readExchanges(queries: Queries, sessionId: string): Promise<Exchange[]> {
  const rows = await queries
    .selectFrom("exchanges")
    .select("exchange")
    .where("session_id", "=", sessionId)
    .orderBy("position")
    .execute();
  return rows.map(({ exchange }) => exchange);
}

/** Takes a locked session's exchanges from `stored` to `next`, which shares the ones that stay and adds at least one. */
export async function saveExchanges(
  tx: Tx,
  session_id: string,
  stored: readonly Exchange[],
  next: readonly Exchange[],
): Promise<void> {
  const kept = next.findIndex((exchange, position) => exchange !== stored[position]);
  if (kept < stored.length)
    await tx.deleteFrom("exchanges").where("session_id", "=", session_id).where("position", ">=", kept).execute();
  const rows = next.slice(kept).map((exchange, n) => ({ session_id, position: kept + n, exchange: json(exchange) }));
  await tx.insertInto("exchanges").values(rows).execute();
}
