import { expect, test } from "vitest";
import { searchesOf, tokensOf } from "../src/egress/tokens.ts";
import { costOf, LIST_PRICES, NANOS_PER_USD, priceOf, priceTable } from "../src/tenants/prices.ts";
import { bareQuery } from "./support/bare.ts";

const mixed = {
  input_tokens: 1100,
  output_tokens: 230,
  cache_read_input_tokens: 7000,
  cache_creation_input_tokens: 900,
  cache_creation: { ephemeral_5m_input_tokens: 500, ephemeral_1h_input_tokens: 400 },
  server_tool_use: { web_search_requests: 2 },
};

test.each([
  ...Object.keys(LIST_PRICES).map((model) => [model, mixed]),
  ["claude-haiku-4-5-20251001", mixed],
  ["claude-haiku-5-5", { ...mixed, input_tokens: 92_100 }],
  ["claude-haiku-5-5", { ...mixed, input_tokens: 92_101 }],
])("%s costs what the CLI says it does", async (model, usage) => {
  const { result } = await bareQuery([{ text: "Hi.", usage }], { model, tools: [] });
  const ours = costOf(priceOf(priceTable({}), model), tokensOf(usage), searchesOf(usage));
  expect(ours / NANOS_PER_USD).toBeCloseTo(result.total_cost_usd, 8);
});
