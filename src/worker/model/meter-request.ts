import type { Outcome } from "../../egress/forward.ts";
import { searchesOf, serverToolUseOf, tokensOf } from "../../egress/tokens.ts";
import type { MeteredRequest } from "../../sessions/spend/meter.ts";
import { costOf, priceOf, scaled } from "../../tenants/prices.ts";
import type { Attempt, TrafficContext } from "./traffic-context.ts";

/** What a request has used and cost, whether or not it was answered. */
export function meterRequest(
  { prices, work, conversation }: TrafficContext,
  id: string,
  { request, provider }: Attempt,
  { response, uncountedBytes = 0 }: Outcome,
): MeteredRequest {
  const { model } = request.body;
  const tokens = tokensOf(response?.usage, uncountedBytes);
  const price = priceOf(prices, model);
  return {
    id,
    user: work.turn.sender.user,
    model,
    revision: conversation.revision,
    tokens,
    serverTools: serverToolUseOf(response?.usage),
    cost: price ? costOf(scaled(price, provider.priceFactor(model)), tokens, searchesOf(response?.usage)) : null,
    estimated: uncountedBytes > 0,
  };
}
