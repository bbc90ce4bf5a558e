import { newId } from "../../src/db/ids.ts";

/** A model request of a session's user, as the meter takes it. */
export const chargeOf = (session, usd: number, more = {}) => ({
  id: newId("sevt"),
  user: session.user_id,
  model: "claude-sonnet-5-6",
  revision: "r",
  tokens: {
    input_tokens: 1,
    output_tokens: 1,
    cache_read_tokens: 0,
    cache_write_5m_tokens: 0,
    cache_write_1h_tokens: 0,
  },
  serverTools: { web_search_requests: 0, web_fetch_requests: 0 },
  cost: usd * 1e9,
  estimated: false,
  ...more,
});
