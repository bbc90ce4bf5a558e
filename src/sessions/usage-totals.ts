import type { UsageTotals } from "./events.ts";
import type { Session } from "./session.ts";

export function usageTotals(session: Session): UsageTotals {
  return {
    input_tokens: session.input_tokens,
    output_tokens: session.output_tokens,
    cache_read_input_tokens: session.cache_read_tokens,
    cache_creation: {
      ephemeral_5m_input_tokens: session.cache_write_5m_tokens,
      ephemeral_1h_input_tokens: session.cache_write_1h_tokens,
    },
    active_seconds: session.active_ms / 1000,
  };
}
