import type { Tx } from "../db/database.ts";
import type { Tokens } from "../db/tables/sessions.ts";
import type { Session } from "./session.ts";

export interface MeteredRequest {
  id: string;
  user: string;
  model: string;
  tokens: Tokens;
}

/** Charges one model request to a locked session and to its tenant. */
export async function meterRequest(
  tx: Tx,
  session: Session,
  { id, user, model, tokens }: MeteredRequest,
): Promise<void> {
  const { id: session_id, tenant_id, agent_id } = session;
  await tx
    .with("request", (query) =>
      query
        .insertInto("model_requests")
        .values({ id, tenant_id, session_id, user_id: user, agent_id, model, ...tokens }),
    )
    .updateTable("sessions")
    .set({
      input_tokens: session.input_tokens + tokens.input_tokens,
      output_tokens: session.output_tokens + tokens.output_tokens,
      cache_read_tokens: session.cache_read_tokens + tokens.cache_read_tokens,
      cache_write_5m_tokens: session.cache_write_5m_tokens + tokens.cache_write_5m_tokens,
      cache_write_1h_tokens: session.cache_write_1h_tokens + tokens.cache_write_1h_tokens,
    })
    .where("id", "=", session_id)
    .execute();
}
