import type { Tx } from "../../db/database.ts";
import type { ServerToolUse, Tokens } from "../../db/tables/sessions.ts";
import type { Session } from "../session.ts";
import { THIS_MONTH } from "./budget.ts";

export interface MeteredRequest {
  id: string;
  user: string;
  model: string;
  tokens: Tokens;
  serverTools: ServerToolUse;
  /** Null for a model with no known price. */
  cost: number | null;
}

/** Charges one model request to a locked session and to its tenant. */
export async function meterRequest(
  tx: Tx,
  session: Session,
  { id, user, model, tokens, serverTools, cost }: MeteredRequest,
): Promise<void> {
  const { id: session_id, tenant_id, agent_id } = session;
  await tx
    .with("request", (query) =>
      query.insertInto("model_requests").values({
        id,
        tenant_id,
        session_id,
        user_id: user,
        agent_id,
        model,
        cost_nanos: cost,
        ...tokens,
        ...serverTools,
      }),
    )
    .with("spend", (query) =>
      query
        .insertInto("monthly_spend")
        .values({ tenant_id, month: THIS_MONTH, cost_nanos: cost ?? 0 })
        .onConflict((conflict) =>
          conflict
            .columns(["tenant_id", "month"])
            .doUpdateSet((row) => ({ cost_nanos: row("monthly_spend.cost_nanos", "+", cost ?? 0) })),
        ),
    )
    .updateTable("sessions")
    .set({
      cost_nanos: session.cost_nanos + (cost ?? 0),
      input_tokens: session.input_tokens + tokens.input_tokens,
      output_tokens: session.output_tokens + tokens.output_tokens,
      cache_read_tokens: session.cache_read_tokens + tokens.cache_read_tokens,
      cache_write_5m_tokens: session.cache_write_5m_tokens + tokens.cache_write_5m_tokens,
      cache_write_1h_tokens: session.cache_write_1h_tokens + tokens.cache_write_1h_tokens,
      web_search_requests: session.web_search_requests + serverTools.web_search_requests,
      web_fetch_requests: session.web_fetch_requests + serverTools.web_fetch_requests,
    })
    .where("id", "=", session_id)
    .execute();
}
