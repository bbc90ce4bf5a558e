// A call that was cut off is listed for an admin, who finds out what happened.

import { type Selectable, sql } from "kysely";
import type { PgBoss } from "pg-boss";
import { chainOf } from "../../audit/audit.ts";
import type { Queries, Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import { type Page, type PageRequest, readPage } from "../../db/page.ts";
import { Refusal } from "../../db/refusal.ts";
import type { PolicyTables } from "../../db/tables/policy.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { within } from "../../db/time-range.ts";
import { applyWrite } from "../../sessions/state/apply.ts";
import { isClosed } from "../../sessions/state/phase.ts";
import { release } from "../allowances/totals.ts";
import { isDelegation } from "../call-request.ts";
import type { AuditedTx } from "./audited-tx.ts";
import type { Call } from "./ledger.ts";

export type UnknownCall = Selectable<PolicyTables["unknown_calls"]>;

export interface Finding {
  outcome: "succeeded" | "failed";
  note?: string | undefined;
}

/** A call that only reads has no effect to find out about, and a subagent's calls are listed one by one. */
export async function listAsUnknown(tx: Tx, call: Call): Promise<void> {
  const { id, tenant_id, session_id, requested_by: user_id, server, tool, input, effect } = call;
  if (effect === "none" || isDelegation(call)) return;
  const started_at = sql<Date>`coalesce((select min(at) from audit_records where chain = ${chainOf(tenant_id)}
    and session_id = ${session_id} and action = 'call.started' and strpos(body, ${id}) > 0), clock_timestamp())`;
  await tx
    .insertInto("unknown_calls")
    .values({ id, tenant_id, session_id, user_id, server, tool, input: json(input), started_at })
    .execute();
}

export function listUnknownCalls(
  queries: Queries,
  tenant: string,
  { status, tool }: { status?: "open" | "resolved" | undefined; tool?: string | undefined },
  page: PageRequest,
): Promise<Page<UnknownCall>> {
  let query = queries.selectFrom("unknown_calls").selectAll().where("tenant_id", "=", tenant);
  if (status) query = query.where("outcome", status === "open" ? "is" : "is not", null);
  if (tool !== undefined) query = query.where("tool", "=", tool);
  return readPage(queries, query, page);
}

export function getUnknownCall(queries: Queries, tenant_id: string, id: string): Promise<UnknownCall> {
  return queries
    .selectFrom("unknown_calls")
    .selectAll()
    .where((row) => row.and({ tenant_id, id }))
    .executeTakeFirstOrThrow(
      () =>
        new Refusal(
          "not_found",
          `No call ${JSON.stringify(id)} has an unknown outcome. List those that do for their ids.`,
        ),
    );
}

/** What is known of a call that was cut off: now, or as of `at`. */
export async function knownOutcome(queries: Queries, id: string, at?: Date): Promise<Finding["outcome"] | "unknown"> {
  const call = queries.selectFrom("unknown_calls").select("outcome").where("id", "=", id);
  return (await call.where(within("resolved_at", { lte: at })).executeTakeFirst())?.outcome ?? "unknown";
}

/** Records what happened, once. The model hears of it in the call's session and its forks, from their next turn on. */
export async function resolveCall(
  { tx, audit }: AuditedTx,
  boss: PgBoss,
  admin: Principal,
  id: string,
  { outcome, note }: Finding,
): Promise<UnknownCall> {
  const { tenant } = admin;
  const copies = tx
    .selectFrom("calls")
    .where(sql<boolean>`state = 'unknown'`)
    .where((row) => row.and({ tenant_id: tenant, id }));
  const sessions = await tx
    .selectFrom("sessions")
    .selectAll()
    .where("id", "in", copies.select("session_id"))
    .orderBy("position")
    .forNoKeyUpdate()
    .execute();
  const call = await tx
    .updateTable("unknown_calls")
    .set({ outcome, note: note ? json(note) : null, resolved_by: admin.user, resolved_at: sql`clock_timestamp()` })
    .where((row) => row.and({ tenant_id: tenant, id }))
    .where("outcome", "is", null)
    .returningAll()
    .executeTakeFirst();
  if (!call) {
    const { outcome: found, resolved_by } = await getUnknownCall(tx, tenant, id);
    throw new Refusal("conflict", `${resolved_by} has already recorded that this call ${found}. Nothing was changed.`);
  }

  const { session_id, server, tool, input, user_id: user } = call;
  const used = await copies.select("tool_use_id").executeTakeFirst();
  // This goes to the model with the operator's authority, so it quotes none of the call's input.
  const text =
    `The outcome of the earlier call of ${tool} (${used?.tool_use_id}) was unknown. An administrator has checked: it ` +
    `${outcome === "succeeded" ? "succeeded and had its effect, so do not repeat it" : "failed and had no effect"}.` +
    (note ? ` Their note: ${note}` : "");
  const told = { body: { type: "system.message" as const, content: [{ type: "text" as const, text }] }, sender: admin };
  for (const session of sessions.filter((each) => !isClosed(each)))
    await applyWrite(tx, boss, session, { events: [told], set: { annotated: true } });
  const details = { call_id: id, server, user, outcome, message: note };
  await audit(tx, {
    tenant,
    action: "call.resolved",
    actor: admin.user,
    session_id,
    tool,
    input: input ?? undefined,
    details,
  });
  if (outcome === "failed") await release(tx, id);
  return call;
}
