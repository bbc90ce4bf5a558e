import type { Counts } from "../../db/tables/threads.ts";
import { NANOS_PER_CENT } from "../../tenants/prices.ts";
import type { Budget, EventBody, UsageTotals } from "../log/events.ts";
import type { Session } from "../session.ts";

export function usageTotals(session: Counts & { active_ms: number }): UsageTotals {
  const { web_search_requests, web_fetch_requests } = session;
  return {
    list_cost: { amount: String(Math.round(session.cost_nanos / NANOS_PER_CENT)), currency: "USD" },
    input_tokens: session.input_tokens,
    output_tokens: session.output_tokens,
    cache_read_input_tokens: session.cache_read_tokens,
    cache_creation: {
      ephemeral_5m_input_tokens: session.cache_write_5m_tokens,
      ephemeral_1h_input_tokens: session.cache_write_1h_tokens,
    },
    server_tool_use: { web_search_requests, web_fetch_requests },
    active_seconds: session.active_ms / 1000,
  };
}

export function budgetOf(cents: number | null): Budget | null {
  return cents === null ? null : { type: "limit", max_list_cost: { amount: String(cents), currency: "USD" } };
}

export function usageEvent(session: Session): EventBody {
  return { type: "session.usage", usage: usageTotals(session), budget: budgetOf(session.budget_cents) };
}
