import { sql } from "kysely";
import type { Queries } from "../db/database.ts";

/**
 * Counts a request against a tenant's minute, which begins with its first request after the last one ended. Gives how
 * many seconds are left of it if the request is one too many.
 */
export async function countRequest(queries: Queries, tenant: string, perMinute: number): Promise<number | undefined> {
  const over = sql`rate_windows.started_at <= now() - interval '1 minute'`;
  const { rows } = await sql<{ requests: number; seconds: number }>`
    insert into rate_windows select id, now(), 1 from tenants where id = ${tenant}
    on conflict (tenant_id) do update set
      requests = case when ${over} then 1 else rate_windows.requests + 1 end,
      started_at = case when ${over} then now() else rate_windows.started_at end
    returning requests, ceil(60 - extract(epoch from now() - started_at))::int as seconds`.execute(queries);
  const [window] = rows;
  return window && window.requests > perMinute ? Math.min(60, window.seconds) : undefined;
}
