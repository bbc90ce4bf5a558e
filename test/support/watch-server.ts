import { query } from "./database.ts";
import { until } from "./until.ts";

/** Waits until no worker holds a session, so that it has no process. */
export const asleep = (databaseUrl: string, id: string) =>
  until(
    async () =>
      (await query(databaseUrl, `select 1 from tenantry.sessions where id = '${id}' and holder is null`)).length,
  );

/** The same for a server process, whose embedded database nothing else can open. */
export const allAsleep = (server) => until(async () => (await metric(server, "sessions_live")) === 0);

/** The value of one series, such as `turns_total{stop="end_turn"}`, or 0. */
export async function metric({ url, operatorKey }, series: string): Promise<number> {
  const text = await (await fetch(`${url}/metrics`, { headers: { "x-api-key": operatorKey } })).text();
  return Number(text.split(`\ntenantry_${series} `)[1]?.split("\n")[0] ?? 0);
}
