// The options of web_fetch and web_search in a toolset, as they are sent and as they are shown.
import { z } from "@hono/zod-openapi";
import { domainList, userLocation, type WebOptions, webOptions } from "../../config/web.ts";

const NO_SOURCES = 'url_sources can only be "all" here. To narrow web_fetch, use allowed_domains or blocked_domains.';
const all = z.union([z.literal("all"), z.strictObject({ type: z.literal("all") })], NO_SOURCES).nullish();

export const fetchFields = {
  allowed_domains: domainList(false).nullish(),
  blocked_domains: domainList(false).nullish(),
  max_content_tokens: z.int32().min(1).nullish(),
  url_sources: z.strictObject({ client_tool_results: all, server_tool_results: all, user_input: all }).nullish(),
};

export const searchFields = {
  allowed_domains: domainList(true).nullish(),
  blocked_domains: domainList(true).nullish(),
  user_location: userLocation.extend({ type: z.literal("approximate").optional() }).nullish(),
};

export type WebFields = z.output<z.ZodObject<typeof fetchFields & typeof searchFields>>;

export const hasOneList = (fields: WebFields): boolean => !(fields.allowed_domains && fields.blocked_domains);
export const ONE_LIST = "Only one of allowed_domains or blocked_domains may be set.";

export function webOptionsOf(fields: WebFields): WebOptions | undefined {
  const { allowed_domains: allowed, blocked_domains: blocked, max_content_tokens: maxTokens, user_location } = fields;
  const { type: _, ...location } = user_location ?? {};
  return webOptions({ allowed, blocked, maxTokens, location: user_location && location });
}

export function wireWebOptions({ allowed, blocked, maxTokens, location }: WebOptions = {}): WebFields {
  return {
    allowed_domains: allowed,
    blocked_domains: blocked,
    max_content_tokens: maxTokens,
    user_location: location && { type: "approximate", ...location },
  };
}
