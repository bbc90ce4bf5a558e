// The provider runs a web search, so an agent's domain lists are written into the request for it.
import type { WebOptions } from "../config/web.ts";
import { covers, overlap, whyNoDomain } from "../net/domains.ts";
import { WEB_SEARCH } from "./check-request.ts";
import type { RequestBody } from "./conversation/messages.ts";

type Tool = Record<string, unknown>;

const NO_DOMAIN = "url_not_allowed: no domain is permitted for this search. The agent's domain lists leave none of it.";

/** The request held to all of `limits`, whatever it asked for, or else why it may not go out. */
export function limitSearch(body: RequestBody, limits: readonly WebOptions[]): RequestBody | string {
  if (limits.length === 0) return body;
  const tools = ([body.tools ?? []].flat() as Tool[]).map((tool) =>
    WEB_SEARCH.test(String(tool?.type)) ? limited(tool, limits) : tool,
  );
  return tools.includes(undefined) ? NO_DOMAIN : ({ ...body, tools } as RequestBody);
}

function limited(tool: Tool, limits: readonly WebOptions[]): Tool | undefined {
  const { allowed_domains, blocked_domains, ...rest } = tool;
  const location = limits.find((limit) => limit.location)?.location;
  const placed = { ...rest, ...(location && { user_location: { type: "approximate", ...location } }) };
  const lists = [...limits.map(({ allowed }) => allowed), asked(allowed_domains)].filter((list) => list !== undefined);
  const blocked = limits.flatMap((limit) => limit.blocked ?? []);
  const unwanted = asked(blocked_domains) ?? [];
  if (lists.length === 0) {
    const all = [...new Set([...blocked, ...unwanted])];
    return all.length > 0 ? { ...placed, blocked_domains: all } : placed;
  }
  // The provider takes one list only, so an allowed domain goes if any part of it is blocked.
  const allowed = lists
    .reduce((left, list) => [...new Set(left.flatMap((one) => list.flatMap((other) => overlap(one, other) ?? [])))])
    .filter((one) => !blocked.some((other) => overlap(one, other)) && !unwanted.some((other) => covers(other, one)));
  return allowed.length > 0 ? { ...placed, allowed_domains: allowed } : undefined;
}

/** The usable entries of a list that the model wrote. The provider would read a "*" in a path as a pattern. */
function asked(list: unknown): string[] | undefined {
  if (!Array.isArray(list) || list.length === 0) return undefined;
  return list
    .slice(0, 64)
    .filter((entry) => typeof entry === "string" && !whyNoDomain(entry, true) && !/\*|%|\/\./.test(entry));
}
