import { type RawBuilder, type Selectable, sql } from "kysely";
import type { Queries, Tx } from "../db/database.ts";
import { newId } from "../db/ids.ts";
import { type Page, type PageRequest, readPage } from "../db/page.ts";
import { Refusal } from "../db/refusal.ts";
import type { PolicyTables } from "../db/tables/policy.ts";
import { keepTenant } from "./tenants.ts";

export type DisabledTool = Selectable<PolicyTables["disabled_tools"]>;

export function isDisabled(tenant: string, { server, tool }: { server: string; tool: string }): RawBuilder<boolean> {
  return sql`exists (select from disabled_tools
    where tool = ${tool} and server = ${server} and (tenant_id is null or tenant_id = ${tenant}))`;
}

/** Doing it twice gives the same row, with `isNew` false. */
export async function disableTool(
  tx: Tx,
  wanted: Pick<DisabledTool, "tenant_id" | "server" | "tool">,
): Promise<DisabledTool & { isNew: boolean }> {
  if (wanted.tenant_id !== null) await keepTenant(tx, wanted.tenant_id);
  const id = newId("off");
  const row = await tx
    .insertInto("disabled_tools")
    .values({ id, ...wanted })
    .onConflict((conflict) => conflict.columns(["tool", "server", "tenant_id"]).doUpdateSet({ tool: wanted.tool }))
    .returningAll()
    .executeTakeFirstOrThrow();
  return { ...row, isNew: row.id === id };
}

export function enableTool(tx: Tx, id: string): Promise<DisabledTool> {
  return tx
    .deleteFrom("disabled_tools")
    .where("id", "=", id)
    .returningAll()
    .executeTakeFirstOrThrow(
      () =>
        new Refusal(
          "not_found",
          `Nothing is switched off as ${JSON.stringify(id)}. List the disabled tools for their ids.`,
        ),
    );
}

export function listDisabledTools(queries: Queries, request: PageRequest): Promise<Page<DisabledTool>> {
  return readPage(queries, queries.selectFrom("disabled_tools").selectAll(), request);
}
