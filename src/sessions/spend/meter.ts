import { type RawBuilder, sql } from "kysely";
import type { Database } from "../../db/database.ts";
import type { ServerToolUse, Tokens } from "../../db/tables/sessions.ts";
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

export type Payer = Pick<Session, "id" | "tenant_id" | "agent_id">;

/** The write that charges one model request to a session and to its tenant. */
export function charge(session: Session, request: MeteredRequest): Write {
  const counts = { cost_nanos: request.cost ?? 0, ...request.tokens, ...request.serverTools };
  const added = Object.entries(counts);
  return {
    set: Object.fromEntries(added.map(([column, count]) => [column, session[column as keyof typeof counts] + count])),
    parts: [chargeTenant(session, request, sql`from session`)],
  };
}

/**
 * Charges a request that could not be charged with its step. What was spent stays spent, so this needs no lease and not even
 * the session. It does nothing if that commit took effect after all.
 */
export function chargeLate(db: Database, payer: Payer, request: MeteredRequest): Promise<void> {
  return db.transaction(async (tx) => {
    const session = await lockSession(tx, payer.tenant_id, payer.id);
    if (await tx.selectFrom("model_requests").select("id").where("id", "=", request.id).executeTakeFirst()) return;
    if (session) await writeSession(tx, session, charge(session, request));
    else
      await sql`with ${chargeTenant(payer, request, sql`from tenants where id = ${payer.tenant_id}`)} select`.execute(
        tx,
      );
  });
}

function chargeTenant(
  { id: session_id, tenant_id, agent_id }: Payer,
  { id, user: user_id, model, revision, tokens, serverTools, cost: cost_nanos, estimated }: MeteredRequest,
  from: RawBuilder<unknown>,
): RawBuilder<unknown> {
  const row = {
    id,
    tenant_id,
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
      insert into monthly_spend (tenant_id, month, cost_nanos) select tenant_id, ${THIS_MONTH}, coalesce(cost_nanos, 0) from request
      on conflict (tenant_id, month) do update set cost_nanos = monthly_spend.cost_nanos + excluded.cost_nanos)`;
}
