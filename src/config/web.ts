// The options of web_fetch and web_search. The API takes the same values under its own names.
import { z } from "zod";
import { type DomainLists, plainDomain, whyNoDomain } from "../net/domains.ts";
import type { WebConfig } from "./define.ts";
import { count, filledText, type Keys, section } from "./fields.ts";

const MAX_DOMAINS = 64;

export interface WebOptions extends DomainLists {
  /** For web_fetch. */
  maxTokens?: number | undefined;
  /** For web_search. */
  location?: z.output<typeof userLocation> | undefined;
}

export type WebTools = Partial<Record<"web_fetch" | "web_search", WebOptions | undefined>>;

export function domainList(takesPath: boolean): z.ZodType<string[], string[]> {
  const domain = z.string().superRefine((entry, context) => {
    const mistake = whyNoDomain(entry, takesPath);
    if (mistake) context.addIssue(`${mistake}.`);
  });
  return z
    .array(domain)
    .min(1, "Empty list of domains is ambiguous. Provide at least one domain or null.")
    .max(MAX_DOMAINS, `A list may have ${MAX_DOMAINS} domains. Remove some.`)
    .refine((list) => new Set(list.map(plainDomain)).size === list.length, "A domain is listed twice. Remove one.");
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

export const userLocation = z.strictObject({
  city: filledText("the name of a city").max(255).nullish(),
  region: filledText("the name of a region").max(255).nullish(),
  country: z
    .string()
    .toUpperCase()
    .regex(/^[A-Z]{2}$/, 'Give a code of two letters, such as "US".')
    .nullish(),
  timezone: z.string().refine(isTimeZone, 'Give an IANA name, such as "Europe/Paris".').nullish(),
});

/** Has no key that is not set, as when it has been stored. Undefined if none is. */
export function webOptions(given: { [Key in keyof WebOptions]: WebOptions[Key] | null }): WebOptions | undefined {
  const text = JSON.stringify(given, (_, value: unknown) => value ?? undefined);
  return text === "{}" ? undefined : JSON.parse(text);
}

const lists = (
  takesPath: boolean,
): Record<"allowedDomains" | "blockedDomains", z.ZodOptional<ReturnType<typeof domainList>>> => ({
  allowedDomains: domainList(takesPath).optional(),
  blockedDomains: domainList(takesPath).optional(),
});

type Written = { allowedDomains?: string[] | undefined; blockedDomains?: string[] | undefined };
const hasOneList = ({ allowedDomains, blockedDomains }: Written): boolean => !(allowedDomains && blockedDomains);
const ONE_LIST = "has both allowedDomains and blockedDomains. Keep one of them.";

export const web = section("an object with fetch or search", {
  fetch: section('an object such as { allowedDomains: ["example.com"] }', {
    ...lists(false),
    maxContentTokens: count(1, 2 ** 31 - 1).optional(),
  } satisfies Keys<NonNullable<WebConfig["fetch"]>>)
    .refine(hasOneList, ONE_LIST)
    .prefault({}),
  search: section('an object such as { allowedDomains: ["example.com"] }', {
    ...lists(true),
    userLocation: userLocation.optional(),
  } satisfies Keys<NonNullable<WebConfig["search"]>>)
    .refine(hasOneList, ONE_LIST)
    .prefault({}),
} satisfies Keys<WebConfig>).transform(({ fetch, search }): WebTools => {
  const of = ({ allowedDomains: allowed, blockedDomains: blocked }: Written): DomainLists => ({ allowed, blocked });
  return {
    web_fetch: webOptions({ ...of(fetch), maxTokens: fetch.maxContentTokens }),
    web_search: webOptions({ ...of(search), location: search.userLocation }),
  };
});
