import type { Selectable } from "kysely";
import type { Queries } from "../../db/database.ts";
import { type Page, type PageRequest, readPage } from "../../db/page.ts";
import type { PolicyTables } from "../../db/tables/policy.ts";
import type { Approval } from "../approvals/approvals.ts";
import { plainKey } from "../policy/claims.ts";
import { readTotals, totalKey } from "./totals.ts";

export type Total = Omit<Selectable<PolicyTables["allowance_totals"]>, "tenant_id" | "since" | "used_by">;

/** A tenant's totals, with what is used now. `key` is a user's id, a session's, or what a function gave. */
export async function listTotals(
  queries: Queries,
  secret: Buffer,
  tenant: string,
  { name, key }: { name?: string | undefined; key?: string | undefined },
  request: PageRequest,
): Promise<Page<Total>> {
  let query = queries
    .selectFrom("allowance_totals")
    .select(["position", "name", "key", "within_ms", "per", "max", "label", "used_at"])
    .where("tenant_id", "=", tenant);
  if (name !== undefined) query = query.where("name", "=", name);
  if (key !== undefined) {
    const exact = (["session", "user", "tenant"] as const).map((per) => totalKey(secret, tenant, per, key));
    query = query.where("key", "in", [...exact, totalKey(secret, tenant, "key", plainKey(key) ?? "")]);
  }
  const page = await readPage(queries, query, request);
  const keys = page.rows.map((total) => ({ ...total, withinMs: total.within_ms }));
  const totals = await readTotals(queries, tenant, keys);
  return { ...page, rows: page.rows.map((total, index) => ({ ...total, used: totals[index]?.used as string })) };
}

/** The same approvals, but each that waits says what is used now. Other calls may have run since it was asked for. */
export async function withUsedNow(
  queries: Queries,
  tenant: string,
  approvals: readonly Approval[],
): Promise<Approval[]> {
  const shown = approvals.flatMap(({ status, request }) => (status === "pending" && request.overdrafts) || []);
  const totals = await readTotals(queries, tenant, shown);
  return approvals.map((approval) => {
    const overdrafts = approval.request.overdrafts?.map((each) => ({
      ...each,
      used: totals[shown.indexOf(each)]?.used ?? each.used,
    }));
    return { ...approval, request: { ...approval.request, overdrafts } };
  });
}
