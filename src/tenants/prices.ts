import type { PriceConfig } from "../config/settings.ts";
import type { Tokens } from "../db/tables/sessions.ts";

/** Money is counted in whole billionths of a US dollar, so that sums are exact. */
export const NANOS_PER_USD = 1e9;
export const NANOS_PER_CENT = 1e7;
const WEB_SEARCH_NANOS = NANOS_PER_CENT;

export interface Price extends PriceConfig {
  /** A prompt of more than `above` tokens makes the whole request `times` as dear. */
  long?: { above: number; times: number };
}

export type Prices = ReadonlyMap<string, Price>;

/** List prices, as the pinned CLI knows them. src/tenants/prices.test.ts compares the two. */
export const LIST_PRICES: Record<string, Price> = {
  "claude-fable-5-2": { input: 8, output: 40, cacheRead: 0.2 },
  "claude-fable-5-1": { input: 10, output: 50, cacheRead: 0.25 },
  "claude-fable-5": { input: 10, output: 50 },
  "claude-mythos-5-2": { input: 8, output: 40, cacheRead: 0.2 },
  "claude-mythos-5-1": { input: 10, output: 50, cacheRead: 0.25 },
  "claude-mythos-5": { input: 10, output: 50 },
  "claude-opus-5-6": { input: 4, output: 20, cacheRead: 0.2 },
  "claude-opus-5-5": { input: 4, output: 20, cacheRead: 0.2 },
  "claude-opus-5": { input: 5, output: 25 },
  "claude-opus-4-8": { input: 5, output: 25 },
  "claude-opus-4-7": { input: 5, output: 25 },
  "claude-opus-4-6": { input: 5, output: 25 },
  "claude-opus-4-5": { input: 5, output: 25 },
  "claude-sonnet-5-6": { input: 2, output: 10, cacheRead: 0.1 },
  "claude-sonnet-5-5": { input: 2, output: 10, cacheRead: 0.1 },
  "claude-sonnet-5": { input: 2, output: 10 },
  "claude-sonnet-4-6": { input: 3, output: 15 },
  "claude-sonnet-4-5": { input: 3, output: 15 },
  "claude-haiku-5-5": { input: 0.1, output: 0.5, long: { above: 100_000, times: 5 } },
  "claude-haiku-4-5": { input: 1, output: 5 },
};

export function priceTable(configured: Record<string, PriceConfig>): Prices {
  return new Map(Object.entries({ ...LIST_PRICES, ...configured }));
}

/** A dated model costs what its alias does. */
export function priceOf(prices: Prices, model: string): Price | undefined {
  return prices.get(model) ?? prices.get(model.replace(/-\d{8}$/, ""));
}

/** The price where a provider charges `factor` times the list. */
export function scaled(price: Price, factor: number): Price {
  const { input, output, cacheRead = input / 10 } = price;
  return { ...price, input: input * factor, output: output * factor, cacheRead: cacheRead * factor };
}

export function costOf(
  { input, output, cacheRead = input / 10, long }: Price,
  tokens: Tokens,
  searches: number,
): number {
  const { output_tokens, ...prompt } = tokens;
  const perMillion =
    (prompt.input_tokens + 1.25 * prompt.cache_write_5m_tokens + 2 * prompt.cache_write_1h_tokens) * input +
    prompt.cache_read_tokens * cacheRead +
    output_tokens * output;
  const times = long && Object.values(prompt).reduce((sum, count) => sum + count) > long.above ? long.times : 1;
  return Math.round((perMillion * times * NANOS_PER_USD) / 1e6) + searches * WEB_SEARCH_NANOS;
}

/** Why these models cannot be held to a budget, if they cannot. */
export function unpriced(prices: Prices, models: readonly string[]): string | undefined {
  const model = models.find((id) => !priceOf(prices, id));
  return (
    model &&
    `The model ${model} has no known price, so it cannot be held to a budget. The operator can add it to "prices".`
  );
}
