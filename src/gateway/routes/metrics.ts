import { z } from "@hono/zod-openapi";
import { sql } from "kysely";
import { countNearlyFull } from "../../workspace/quota.ts";
import { operator } from "../access.ts";
import { get, type Route } from "../route.ts";
import type { Services } from "../services.ts";

export function metricsRoute({ metrics, db, servesApi }: Services): Route {
  // With the database down, the process's own metrics are wanted all the more.
  const count = (rows: ReturnType<typeof sql>) => (): Promise<number> =>
    sql<{ count: number }>`select count(*) from ${rows}`.execute(db.queries).then(
      ({ rows: [row] }) => row?.count ?? 0,
      () => Number.NaN,
    );
  if (servesApi) {
    metrics.gauge(
      "approvals_waiting",
      "Pending approvals in the whole fleet.",
      count(sql`approvals where status = 'pending'`),
    );
    metrics.gauge(
      "handoffs_waiting",
      "Conversations in the whole fleet that wait for a person.",
      count(sql`handoffs where taken_by is null`),
    );
    metrics.gauge(
      "unknown_calls",
      "Calls in the whole fleet whose outcome is unknown, and that no admin has resolved.",
      count(sql`unknown_calls where outcome is null`),
    );
    metrics.gauge(
      "sessions_queued",
      "Sessions in the whole fleet that have work, and wait for a worker to take them.",
      count(sql`sessions where due and holder is null and status in ('running', 'rescheduling')`),
    );
    metrics.gauge(
      "sessions_running",
      "Sessions in the whole fleet whose turn a worker is running.",
      count(sql`sessions where holder is not null and status in ('running', 'rescheduling')`),
    );
    metrics.gauge("tenants_near_quota", "Tenants that store 90% of their storage_mb, or more.", () =>
      countNearlyFull(db.queries).catch(() => Number.NaN),
    );
    metrics.gauge("memory_versions", "Versions in all memory stores.", count(sql`memory_versions`));
    metrics.gauge(
      "sessions_parked",
      "Sessions in the whole fleet whose turn waits with no process.",
      count(sql`sessions where status = 'idle' and turn is not null and holder is null`),
    );
  }
  return get(
    {
      path: "/metrics",
      access: operator,
      summary: "This process's metrics, for Prometheus",
      response: z.string(),
      mediaType: "text/plain",
    },
    async ({ http }) => http.body(await metrics.scrape(), 200, { "content-type": metrics.registry.contentType }),
  );
}
