import { z } from "@hono/zod-openapi";
import { sql } from "kysely";
import { notify } from "../../db/notices.ts";
import { readPage } from "../../db/page.ts";
import { DELETIONS_TOPIC } from "../../sessions/topics.ts";
import { MB } from "../../workspace/quota.ts";
import { storageUse, totalOf } from "../../workspace/storage-use.ts";
import { admin } from "../access.ts";
import { changeBy } from "../audit-change.ts";
import { get, type Route, remove } from "../route.ts";
import type { Services } from "../services.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";
import { ownTenantOrAll } from "./usage.ts";

const storageSchema = z
  .object({
    tenant: z.string(),
    storage_mb: z.number().nullable(),
    used_bytes: z.number(),
    left_bytes: z.number().nullable().describe("Null with no quota."),
    by_kind: z
      .record(z.string(), z.number())
      .describe("The bytes of uploads, skills, workspaces, teams, memory and packages."),
  })
  .openapi("Storage");

export function storageRoutes({ audit }: Services): Route[] {
  return [
    get(
      {
        path: "/v1/storage",
        access: ownTenantOrAll,
        summary: "What is stored and what the quota leaves: the tenant's or, for the operator, each tenant's",
        query: pageQuery.extend({ tenant: z.string().optional().describe("For the operator: only this tenant.") }),
        response: pageOf(storageSchema),
      },
      async ({ queries, tenant, query }) => {
        let tenants = queries.selectFrom("tenants").select(["position", "id", "limits"]);
        for (const id of [tenant, query.tenant]) if (id !== undefined) tenants = tenants.where("id", "=", id);
        const { rows, next } = await readPage(queries, tenants, query);
        const data: z.output<typeof storageSchema>[] = [];
        for (const { id, limits } of rows) {
          const by_kind = await storageUse(queries, id);
          const [used_bytes, storage_mb] = [totalOf(by_kind), limits.storage_mb ?? null];
          const left_bytes = storage_mb === null ? null : Math.max(0, storage_mb * MB - used_bytes);
          data.push({ tenant: id, storage_mb, used_bytes, left_bytes, by_kind });
        }
        return { data, next_page: encodeCursor(next) };
      },
    ),
    remove(
      {
        path: "/v1/storage/packages",
        access: admin,
        summary: "Delete the tenant's installed packages; a session that needs them installs them again",
        response: z.object({ type: z.literal("packages_deleted"), installs: z.number() }),
      },
      async ({ tx, http, principal: { tenant } }) => {
        const { rows } = await sql`
          with removed as (
            delete from package_installs where tenant_id = ${tenant} and state = 'ready' and not shared returning attempt
          )
          delete from trees where tenant_id = ${tenant} and id in (select 'packages ' || attempt from removed)
          returning id`.execute(tx);
        await audit(tx, changeBy(http, tenant, "packages.deleted", { installs: rows.length }));
        await notify(tx, DELETIONS_TOPIC, tenant);
        return { type: "packages_deleted" as const, installs: rows.length };
      },
    ),
  ];
}
