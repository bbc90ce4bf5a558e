import type { ServerToolUse, Tokens } from "../db/tables/sessions.ts";

/** About right for English, and within a factor of two for code and other scripts. */
const BYTES_PER_TOKEN = 4;

/** What a response's `usage` says was spent. The provider counts output only at the end, so what came before a cut is estimated. */
export function tokensOf(usage: Record<string, unknown> = {}, uncountedBytes = 0): Tokens {
  const written = count(usage.cache_creation_input_tokens);
  const forAnHour = count((usage.cache_creation as Record<string, unknown> | undefined)?.ephemeral_1h_input_tokens);
  return {
    input_tokens: count(usage.input_tokens),
    output_tokens: count(usage.output_tokens) + Math.ceil(uncountedBytes / BYTES_PER_TOKEN),
    cache_read_tokens: count(usage.cache_read_input_tokens),
    cache_write_5m_tokens: Math.max(0, written - forAnHour),
    cache_write_1h_tokens: forAnHour,
  };
}

export function serverToolUseOf(usage: Record<string, unknown> = {}): ServerToolUse {
  const uses = usage.server_tool_use as Record<string, unknown> | undefined;
  return { web_search_requests: count(uses?.web_search_requests), web_fetch_requests: count(uses?.web_fetch_requests) };
}

/** The only server tool that has a price of its own. */
export const searchesOf = (usage?: Record<string, unknown>): number => serverToolUseOf(usage).web_search_requests;

function count(value: unknown): number {
  return Number.isSafeInteger(value) && (value as number) > 0 ? (value as number) : 0;
}
