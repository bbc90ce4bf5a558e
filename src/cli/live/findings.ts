// What the requests of a trial show about the provider.
import type { Tokens } from "../../db/tables/sessions.ts";
import { blocksOf, isThinking } from "../../egress/conversation/messages.ts";
import { isRefusal } from "../../egress/failure.ts";
import { tokensOf } from "../../egress/tokens.ts";
import { costOf, NANOS_PER_USD, type Price } from "../../tenants/prices.ts";
import type { Finding } from "../checks.ts";
import type { Sent } from "./relay.ts";

const REMEDY = "If the provider's URL is a gateway, check that it passes requests on unchanged.";

export const dollars = (nanos: number, digits: number): string => `$${(nanos / NANOS_PER_USD).toFixed(digits)}`;

export function refusalsIn(sent: readonly Sent[]): Finding {
  const refusals = sent.flatMap(({ failure }) => (failure && isRefusal(failure) ? [failure.message] : []));
  if (refusals.length > 0)
    return ["failed", [`${refusals.length} of ${sent.length} requests`, ...new Set(refusals), REMEDY].join("\n")];
  const lost = sent.filter(({ response }) =>
    response?.input_transformations?.some(({ type }) => /^thinking_(dropped|mismatch_allowed)$/.test(type)),
  );
  if (lost.length > 0)
    return ["failed", `In ${lost.length} of ${sent.length} requests, thinking failed the provider's check. ${REMEDY}`];
  const blocks = sent.at(-1)?.body.messages.flatMap(({ content }) => blocksOf(content).filter(isThinking)) ?? [];
  return blocks.length > 0
    ? ["ok", `none in ${sent.length} requests; thinking blocks sent back and accepted: ${blocks.length}`]
    : ["warning", "None, but no thinking was sent back, so no signature was tried."];
}

/** A request that only adds to the last one reads all that the last one read or wrote. */
export function cacheHitsIn(sent: readonly Sent[]): Finding {
  const used = sent.filter(({ failure }) => !failure).map(({ response }) => tokensOf(response?.usage));
  const cached = (tokens: Tokens): number =>
    tokens.cache_read_tokens + tokens.cache_write_5m_tokens + tokens.cache_write_1h_tokens;
  const later = used.slice(1);
  const hits = later.filter(({ cache_read_tokens: read }, index) => read > 0 && read >= cached(used[index] as Tokens));
  const detail = `${hits.length} of ${later.length} later requests read all of the one before from the cache`;
  return hits.length > 0 && hits.length === later.length ? ["ok", detail] : ["warning", `${detail}. ${REMEDY}`];
}

export function costIn(sent: readonly Sent[], price: Price): Finding {
  const cost = sent.reduce((sum, { response }) => sum + costOf(price, tokensOf(response?.usage), 0), 0);
  return ["ok", dollars(cost, 4)];
}
