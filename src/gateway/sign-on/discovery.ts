import type * as OpenId from "openid-client";
import type { CheckedIssuer, CheckedLogin } from "../../config/auth.ts";

const TIMEOUT_SECONDS = 10;
const CACHE_MS = 5 * 60_000;
/** An issuer that is down is asked no more often than this. */
const RETRY_MS = 2000;

/** Makes the function that gives the issuer's endpoints. It asks only when somebody signs in, so the server starts without it. */
export function discoverer(
  client: typeof OpenId,
  { issuer }: CheckedIssuer,
  { clientId, clientSecret }: CheckedLogin,
): () => Promise<OpenId.Configuration> {
  const url = new URL(issuer);
  const authenticate: OpenId.ClientAuth = (server, ...request) => {
    if (clientSecret === undefined) return client.None()(server, ...request);
    const takesBasic = server.token_endpoint_auth_methods_supported?.includes("client_secret_basic") ?? true;
    return (takesBasic ? client.ClientSecretBasic : client.ClientSecretPost)(clientSecret)(server, ...request);
  };
  const options = { timeout: TIMEOUT_SECONDS, execute: url.protocol === "http:" ? [client.allowInsecureRequests] : [] };
  let last: { found: Promise<OpenId.Configuration>; until: number } | undefined;
  return () => {
    if (last && Date.now() < last.until) return last.found;
    const next = { found: client.discovery(url, clientId, {}, authenticate, options), until: Date.now() + CACHE_MS };
    next.found.catch(() => {
      next.until = Date.now() + RETRY_MS;
    });
    last = next;
    return next.found;
  };
}

/** Some issuers refuse a scope that they do not know, and many send a claim only for the scope of its name. */
export function scopeFor({ claims, login }: CheckedIssuer, offered: readonly string[] = ["profile"]): string {
  const wanted =
    login?.scope?.split(/\s+/) ??
    offered.filter((scope) => ["profile", "email", ...Object.values(claims)].includes(scope));
  return [...new Set(["openid", ...wanted])].join(" ");
}
