import { type RawBuilder, type SelectQueryBuilder, sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { firstRows } from "../../db/first-rows.ts";
import { MAX_PAGE_BYTES, type Page, type PageRequest, readPage } from "../../db/page.ts";
import type { ApprovalStatus } from "../../db/tables/approvals.ts";
import type { Tables } from "../../db/tables/index.ts";
import { anyCase } from "../../sessions/manage/any-case.ts";
import type { Reach } from "../../tenants/reach.ts";
import type { Approval } from "../approvals/approvals.ts";
import { decidedBy, visibleTo, waitsFor } from "./scope.ts";

export interface ApprovalFilter {
  status?: ApprovalStatus | "closed" | undefined;
  session_id?: string | undefined;
  "ids[]"?: string[] | undefined;
  tenant?: string | undefined;
  tool?: string | undefined;
  agent?: string | undefined;
  requested_by?: string | undefined;
  decided_by?: string | undefined;
}

const escaped = (character: string): string => `\\U${character.codePointAt(0)?.toString(16).padStart(8, "0")}`;

/** People type these names, so neither letter case nor the way that an accent is encoded matters. */
function isNamed(column: RawBuilder<unknown>, name: string): RawBuilder<boolean> {
  const spellings = new Set([name, name.normalize("NFC"), name.normalize("NFD")]);
  return sql`${column} ~ ${`^(?:${[...spellings].map((one) => anyCase(one, escaped)).join("|")})$`}`;
}

function matching(
  queries: Queries,
  viewer: Reach,
  { status, session_id, "ids[]": ids, tenant, tool, agent, requested_by, decided_by }: ApprovalFilter,
): SelectQueryBuilder<Tables, "approvals", object> {
  let query = queries.selectFrom("approvals").where(visibleTo(viewer));
  if (status === "closed") query = query.where("closed_position", "is not", null);
  else if (status) query = query.where("status", "=", status);
  if (session_id !== undefined) query = query.where("session_id", "=", session_id);
  if (ids) query = query.where("id", "in", ids);
  if (tenant)
    query = query.where(sql<boolean>`tenant_id in (select id from tenants
      where lower(id) = lower(${tenant}) or ${isNamed(sql`name::text`, JSON.stringify(tenant))})`);
  if (agent) query = query.where(isNamed(sql`agent_id`, agent));
  if (requested_by) query = query.where(isNamed(sql`requested_by`, requested_by));
  if (decided_by) query = query.where(decidedBy(decided_by));
  if (tool)
    query = query.where(sql<boolean>`exists (select from calls where calls.session_id = approvals.session_id
      and calls.tool_use_id = approvals.tool_use_id and ${isNamed(sql`calls.tool`, tool)})`);
  return query;
}

export async function listApprovals(
  queries: Queries,
  viewer: Reach,
  filter: ApprovalFilter,
  page: PageRequest & { order_by: "created_at" | "closed_at" },
): Promise<Page<Approval>> {
  const found = matching(queries, viewer, filter);
  if (page.order_by === "created_at") return readPage(queries, found.selectAll(), page);
  return readClosed(queries, found.selectAll().where("closed_position", "is not", null), page);
}

/** As `readPage`, in the order in which they were closed. */
async function readClosed(
  queries: Queries,
  closed: SelectQueryBuilder<Tables, "approvals", Approval>,
  { limit, order, page }: PageRequest,
): Promise<Page<Approval>> {
  const rest = page ? closed.where("closed_position", order === "asc" ? ">" : "<", page.position) : closed;
  const bounds = { key: "closed_position", order, limit, maxBytes: MAX_PAGE_BYTES };
  const { rows, more } = await firstRows(queries, rest, bounds);
  const position = more && rows.at(-1)?.closed_position;
  return { rows, next: position ? { position, back: false } : null, previous: null };
}

export function countApprovals(
  queries: Queries,
  viewer: Reach,
  filter: ApprovalFilter,
): Promise<{ count: number; can_decide: number }> {
  return matching(queries, viewer, filter)
    .select([
      sql<number>`count(*)::int`.as("count"),
      sql<number>`(count(*) filter (where ${waitsFor(viewer)}))::int`.as("can_decide"),
    ])
    .executeTakeFirstOrThrow();
}
