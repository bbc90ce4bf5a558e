import type pg from "pg";

export const CONNECT_TIMEOUT_MS = 10_000;

/** What every connection is opened with. It holds no startup parameter, since a pooler refuses those that it does not know. */
export function clientOptions(url: string): pg.ClientConfig {
  return {
    connectionString: withPlainTls(url),
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
  };
}

/**
 * Spells out what each `sslmode` means here. The driver would print a warning, and its next release will stop checking
 * certificates under `require`. The text is edited in place, because `URL` cannot parse all that the driver takes.
 */
function withPlainTls(url: string): string {
  // libpq's word for the public authorities, which the driver would take for a file's name.
  const given = url.replace(
    /(?<=[?&])sslrootcert=system(?=&|$)/,
    /[?&]sslmode=/.test(url) ? "" : "sslmode=verify-full",
  );
  if (/[?&]uselibpqcompat=true(&|$)/.test(given)) return given;
  const ownAuthority = /[?&]sslrootcert=[^&]/.test(given);
  return given.replace(/(?<=[?&]sslmode=)(prefer|require|verify-ca)(?=&|$)/g, (mode) =>
    mode === "verify-ca" && ownAuthority ? "verify-ca&uselibpqcompat=true" : "verify-full",
  );
}
