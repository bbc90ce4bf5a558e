// The client's side of OAuth 2.0 (RFC 6749), with PKCE (RFC 7636).
import { createHash } from "node:crypto";
import { z } from "zod";
import type { OAuth } from "../config/services.ts";
import type { Refresh } from "../db/tables/credentials.ts";

export const TOKEN_REQUEST_MS = 10_000;

/** The standard's word, then GitHub's and Slack's. */
const SPENT = ["invalid_grant", "bad_refresh_token", "invalid_refresh_token"];

export interface TokenClient extends Refresh {
  client_secret: string | undefined;
  /** Guarded, unless the endpoint is the operator's choice. */
  fetch: typeof fetch;
}

export interface Tokens {
  token: string;
  refresh_token: string | undefined;
  expires_at: string | null;
}

export class TokenRefused extends Error {
  readonly status: number;
  /** Whether the code or the refresh token will never work again. */
  readonly spent: boolean;

  constructor(status: number, code: string | undefined) {
    super(`the token endpoint answered ${status} with no token${code ? ` (${code})` : ""}`);
    this.status = status;
    this.spent = SPENT.includes(code ?? "");
  }
}

export function refreshOf({ clientId, tokenUrl, clientSecret, clientAuth, resource }: OAuth): Refresh {
  const method = clientSecret ? clientAuth : "none";
  return { client_id: clientId, token_endpoint: tokenUrl, method, scope: null, resource: resource ?? null };
}

export const clientOf = (oauth: OAuth): TokenClient => ({
  ...refreshOf(oauth),
  client_secret: oauth.clientSecret,
  fetch,
});

export function authorizationUrl(
  { authorizationUrl: endpoint, clientId, scopes, resource }: OAuth,
  { redirect_uri, state, verifier }: { redirect_uri: string; state: string; verifier: string },
): string {
  const url = new URL(endpoint);
  const code_challenge = createHash("sha256").update(verifier).digest("base64url");
  const request = {
    response_type: "code",
    client_id: clientId,
    redirect_uri,
    state,
    scope: scopes.join(" "),
    resource,
  };
  for (const [name, value] of Object.entries({ ...request, code_challenge, code_challenge_method: "S256" }))
    if (value) url.searchParams.set(name, value);
  return url.href;
}

const granted = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  refresh_token: z.string().nullish(),
  expires_in: z.coerce.number().max(1e9).optional(),
});
const refusal = z.object({ error: z.string().regex(/^[a-z_]{1,40}$/) });

export async function requestTokens(client: TokenClient, grant: Record<string, string>): Promise<Tokens> {
  const { client_id, client_secret = "", token_endpoint, method, scope, resource } = client;
  const login = { none: { client_id }, client_secret_post: { client_id, client_secret }, client_secret_basic: {} }[
    method
  ];
  const basic = `Basic ${btoa(`${encodeURIComponent(client_id)}:${encodeURIComponent(client_secret)}`)}`;
  const answer = await client.fetch(token_endpoint, {
    method: "POST",
    headers: {
      accept: "application/json",
      "content-type": "application/x-www-form-urlencoded",
      ...(method === "client_secret_basic" && { authorization: basic }),
    },
    body: String(
      new URLSearchParams({ ...grant, ...login, ...(scope && { scope }), ...(resource && { resource }) } as Record<
        string,
        string
      >),
    ),
    redirect: "manual",
    signal: AbortSignal.timeout(TOKEN_REQUEST_MS),
  });
  const body: unknown = await answer.json().catch(() => undefined);
  const { data } = granted.safeParse(body);
  if (!answer.ok || !data) throw new TokenRefused(answer.status, refusal.safeParse(body).data?.error);
  return {
    token: data.access_token,
    refresh_token: data.refresh_token ?? undefined,
    expires_at: data.expires_in ? new Date(Date.now() + data.expires_in * 1000).toISOString() : null,
  };
}
