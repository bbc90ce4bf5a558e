// A shell can write its own model requests. Whatever would make the provider fetch, run or read something for it, or
// bill at another price, is refused.

import { onceEach } from "./conversation/once-each.ts";

const FIELDS = new Set([
  ...["model", "messages", "system", "tools", "tool_choice", "max_tokens", "stream", "metadata", "thinking"],
  ...["output_config", "context_management", "cache_control", "stop_sequences", "temperature", "top_k", "top_p"],
]);
export const WEB_SEARCH = /^web_search_\d{8}$/;
/** Provider-side tools are named with a date. The others are sources that the provider would load. */
const REACHES_OUT = /_\d{8}$|^(url|file|container_upload|mcp_\w+)$/;
/** These hold the agent's own data, where any word may appear. */
const OPAQUE = new Set(["input", "input_schema"]);

/** Why a request may not go out, or else whether it asks for a web search. */
export function checkRequest(body: Record<string, unknown>): { refuse: string } | { searches: boolean } {
  const field = Object.keys(body).find((name) => !FIELDS.has(name));
  if (field !== undefined) return { refuse: `The field ${JSON.stringify(field)} may not be sent from here.` };
  const tools = [body.tools ?? []].flat().map((tool) => String((tool as { type?: unknown } | null)?.type ?? "custom"));
  const foreign =
    tools.find((type) => type !== "custom" && !WEB_SEARCH.test(type)) ??
    foreignType(body.system) ??
    [body.messages]
      .flat()
      .map((message) => message instanceof Object && foreignTypeIn(message))
      .find((type) => typeof type === "string");
  if (foreign !== undefined) return { refuse: `This agent was not given ${JSON.stringify(foreign)}.` };
  return { searches: tools.some((type) => WEB_SEARCH.test(type)) };
}

const foreignTypeIn = onceEach<object, string | undefined>(foreignType);

function foreignType(value: unknown): string | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  const { type } = value as { type?: unknown };
  if (typeof type === "string" && REACHES_OUT.test(type)) return type;
  for (const key in value) {
    const found = OPAQUE.has(key) ? undefined : foreignType(value[key as keyof object]);
    if (found) return found;
  }
  return undefined;
}
