// OpenID Connect's code flow, with the gateway as the client. The issuer's tokens and the client's secret stay in it.
import type * as OpenId from "openid-client";
import type { CheckedIssuer, CheckedLogin } from "../../config/auth.ts";
import { optionalPackage } from "../../config/optional-package.ts";
import { tokenChecker, type Vouched } from "../tokens.ts";
import { pickClaims } from "./claims.ts";
import { discoverer, scopeFor } from "./discovery.ts";
import { type Attempt, issuerId } from "./passes.ts";
import { returnPathOf } from "./return-paths.ts";

const MAX_LIFETIME_MS = 24 * 60 * 60_000;

export interface Login {
  id: string;
  label: string;
  issuer: CheckedIssuer;
  returnPath: string;
  discover(): Promise<OpenId.Configuration>;
  /** With `afresh`, the issuer is to ask who they are even if it remembers. */
  begin(consoleUrl: string, afresh: boolean): Promise<{ url: string; attempt: Attempt }>;
  /** `answer` is the query that the issuer sent the browser back with. */
  complete(attempt: Attempt, answer: URLSearchParams): Promise<Vouched>;
}

/** One for each issuer that has `login`. */
export async function openLogins(issuers: readonly CheckedIssuer[]): Promise<Login[]> {
  if (!issuers.some(({ login }) => login)) return [];
  const client = await optionalPackage("auth.login", "openid-client", () => import("openid-client"));
  return issuers.flatMap((issuer) => (issuer.login ? loginAt(client, issuer, issuer.login) : []));
}

function loginAt(client: typeof OpenId, issuer: CheckedIssuer, login: CheckedLogin): Login {
  const returnPath = returnPathOf(issuer);
  const id = issuerId(issuer);
  const discover = discoverer(client, issuer, login);
  const check = tokenChecker(issuer);
  return {
    id,
    label: login.label ?? new URL(issuer.issuer).host,
    issuer,
    returnPath,
    discover,
    async begin(consoleUrl, afresh) {
      const server = await discover();
      const redirectUri = new URL(returnPath, consoleUrl).href;
      const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()];
      const url = client.buildAuthorizationUrl(server, {
        redirect_uri: redirectUri,
        scope: scopeFor(issuer, server.serverMetadata().scopes_supported),
        state,
        nonce,
        code_challenge: await client.calculatePKCECodeChallenge(verifier),
        code_challenge_method: "S256",
        ...(afresh && { prompt: "login" }),
      });
      return { url: url.href, attempt: { issuer: id, redirectUri, state, nonce, verifier } };
    },
    async complete({ redirectUri, state, nonce, verifier }, answer) {
      const server = await discover();
      const tokens = await client.authorizationCodeGrant(server, new URL(`?${answer}`, redirectUri), {
        expectedState: state,
        expectedNonce: nonce,
        pkceCodeVerifier: verifier,
      });
      const idToken = await check(String(tokens.id_token), login.clientId);
      // One that the API would take comes first, so that a person is the same user, with the same roles, in both.
      const accessToken = await check(tokens.access_token).catch(() => undefined);
      const known = { ...idToken, ...accessToken };
      const lacks = Object.values(pickClaims(issuer, known)).includes(undefined);
      const asks = lacks && server.serverMetadata().userinfo_endpoint;
      const userInfo = asks
        ? await client.fetchUserInfo(server, tokens.access_token, String(idToken.sub)).catch((error: unknown) => {
            // A token that is meant for this API need not be good at the issuer's.
            if (!accessToken) throw error;
          })
        : undefined;
      const lifetime = login.lifetime ?? Math.min(Number(idToken.exp) * 1000 - Date.now(), MAX_LIFETIME_MS);
      return { issuer, claims: pickClaims(issuer, { ...userInfo, ...known }), expiresAt: Date.now() + lifetime };
    },
  };
}
