// Which credentials and which of the config's services a URL belongs to.
import type { Service } from "../config/services.ts";
import type { Connect } from "../db/tables/approvals.ts";

const MAX_SEGMENTS = 32;

/** URLs that differ only in letter case of the host, a default port or a final slash name one server. */
export const serverTag = (url: string): string => new URL(url).href.replace(/\/+$/, "");

/** The tags of the credentials that cover a URL: its own, then that of each path above it. */
export function coveringTags(url: string): string[] {
  const { origin, pathname } = new URL(url);
  const segments = pathname.split("/").slice(0, MAX_SEGMENTS);
  const above = segments.map((_, depth) => serverTag(origin + segments.slice(0, depth + 1).join("/")));
  return [...new Set([serverTag(url), ...above.reverse()])];
}

/** The nearest one that covers it. */
export function serviceFor(services: readonly Service[], url: string): Service | undefined {
  if (services.length === 0) return undefined;
  return coveringTags(url).flatMap((tag) => services.filter((service) => serverTag(service.url) === tag))[0];
}

/** What to tell the client of a user who has no credential for a URL. A query or a login in it may be secret. */
export function whatToConnect(services: readonly Service[], url: string): Connect {
  const service = serviceFor(services, url);
  const { origin, pathname } = new URL(url);
  return {
    url: service?.url ?? serverTag(origin + pathname),
    service: service?.name ?? null,
    oauth: Boolean(service?.oauth),
  };
}
