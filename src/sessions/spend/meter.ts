import { type RawBuilder, sql } from "kysely";
import type { Database, Tx } from "../../db/database.ts";
import type { ServerToolUse, Tokens } from "../../db/tables/sessions.ts";
import type { Counts } from "../../db/tables/threads.ts";
import { NO_USER } from "../../tenants/usage.ts";
import { formerOwner } from "../manage/former-owner.ts";
import { lockSession, type Session } from "../session.ts";
import { type Write, writeSession } from "../state/apply.ts";
import { THIS_MONTH } from "./budget.ts";

export interface MeteredRequest {
  id: string;
  user: string;
  model: string;
  /** Of the agent that made it. */
  revision: string;
  tokens: Tokens;
  serverTools: ServerToolUse;
  /** Null for a model with no known price. */
  cost: number | null;
  /** Whether its response was cut off, so that its output is counted from its length. */
  estimated: boolean;
}

export type Payer = Pick<Session, "id" | "tenant_id" | "user_id" | "agent_id" | "created_at" | "updated_at">;

export const countsOf = ({ cost, tokens, serverTools }: MeteredRequest): Counts => ({
  cost_nanos: cost ?? 0,
  ...tokens,
  ...serverTools,
});

/** The write that charges one model request to a session and to its tenant. */
export function charge(session: Session, request: MeteredRequest): Write {
  const counts = countsOf(request);
  const added = Object.entries(counts);
  return {
    set: Object.fromEntries(added.map(([column, count]) => [column, session[column as keyof typeof counts] + count])),
    parts: [chargeTenant(session, request, sql`from session`)],
  };
}

/**
 * Charges a request that could not be charged with its step. What was spent stays spent, so this needs no lease and not even
 * the session or its tenant. It does nothing if that commit took effect after all. `subject` is what an erasure of the
 * request's user would be filed under.
 */
export function chargeLate(db: Database, payer: Payer, request: MeteredRequest, subject: string): Promise<void> {
  return db.transaction(async (tx) => {
    const session = await lockSession(tx, payer.tenant_id, payer.id);
    if (await tx.selectFrom("model_requests").select("id").where("id", "=", request.id).executeTakeFirst()) return;
    const paidBy = session ?? (await tenantOf(tx, payer));
    const late = { ...request, user: paidBy ? await userToCharge(tx, payer, request.user, subject) : NO_USER };
    if (session) await writeSession(tx, session, charge(session, late));
    else await sql`with ${chargeTenant(payer, late, sql``, !paidBy)} select`.execute(tx);
  });
}

/** Keeps a session's tenant until the transaction ends. One that is younger than the session only has the same id. */
function tenantOf(tx: Tx, { tenant_id, created_at }: Payer): Promise<{ id: string } | undefined> {
  return tx
    .selectFrom("tenants")
    .select("id")
    .where("id", "=", tenant_id)
    .where("created_at", "<=", created_at)
    .forKeyShare()
    .executeTakeFirst();
}

/** A late charge must not bring back the id of a user who was erased meanwhile. */
async function userToCharge(tx: Tx, payer: Payer, user: string, subject: string): Promise<string> {
  if (user === payer.user_id) return (await formerOwner(tx, payer.id))?.user_id ?? user;
  // An admin spoke in another user's session.
  const erasure = await tx
    .selectFrom("erasures")
    .select("id")
    .where((row) => row.and({ tenant_id: payer.tenant_id, subject }))
    .where((row) => row("finished_at", "is", null).or("finished_at", ">=", payer.updated_at))
    .executeTakeFirst();
  return erasure?.id ?? user;
}

function chargeTenant(
  { id: session_id, tenant_id, agent_id }: Payer,
  { id, user: user_id, model, revision, tokens, serverTools, cost: cost_nanos, estimated }: MeteredRequest,
  from: RawBuilder<unknown>,
  tenantDeleted = false,
): RawBuilder<unknown> {
  const row = {
    id,
    [tenantDeleted ? "deleted_tenant" : "tenant_id"]: tenant_id,
    session_id,
    user_id,
    agent_id,
    model,
    revision,
    cost_nanos,
    estimated,
    ...tokens,
    ...serverTools,
  };
  return sql`request as (
      insert into model_requests (${sql.raw(Object.keys(row).join())}) select ${sql.join(Object.values(row))} ${from}
      returning tenant_id, cost_nanos
    ), spend as (
      insert into monthly_spend (tenant_id, month, cost_nanos) select tenant_id, ${THIS_MONTH}, coalesce(cost_nanos, 0)
      from request where tenant_id is not null
      on conflict (tenant_id, month) do update set cost_nanos = monthly_spend.cost_nanos + excluded.cost_nanos)`;
}
