import type pg from "pg";

export const CONNECT_TIMEOUT_MS = 10_000;

/** What every connection is opened with. It holds no startup parameter, since a pooler refuses those that it does not know. */
export function clientOptions(url: string): pg.ClientConfig {
  return {
    // Edited as text, because `URL` cannot parse all that the driver takes.
    connectionString: url.replace(/(?<=\?).*/s, withPlainTls),
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
  };
}

/** libpq's word for the public authorities, which the driver would take for a file's name. */
const PUBLIC_AUTHORITIES = "sslrootcert=system";

/**
 * Spells out what each `sslmode` in a URL's query means here. The driver would print a warning, and its next release will
 * stop checking certificates under `require`.
 */
function withPlainTls(query: string): string {
  const given = query.split("&");
  // Anyone can get a certificate from a public authority, so libpq too takes those only with the full check.
  const isPublic = given.includes(PUBLIC_AUTHORITIES);
  if (given.includes("uselibpqcompat=true") && !isPublic) return query;
  // The driver takes the last of two modes.
  return [...(isPublic ? ["sslmode=verify-full"] : []), ...given.filter((part) => part !== PUBLIC_AUTHORITIES)]
    .map((part) => part.replace(/^sslmode=(prefer|require|verify-ca)$/, "sslmode=verify-full"))
    .join("&");
}
