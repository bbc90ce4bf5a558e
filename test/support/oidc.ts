import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { exportJWK, generateKeyPair } from "jose";
import Provider from "oidc-provider";
import { defer } from "./cleanup.ts";

const LOGIN_PAGE = `<!doctype html><title>Issuer</title><meta name="viewport" content="width=device-width">
<form method="post"><label>Account <input name="account" autofocus></label>
<button>Continue</button> <button name="cancel">Cancel</button></form>`;

/**
 * A real OpenID provider on loopback, which insists on PKCE and whose access tokens are opaque. `accounts` holds each person's
 * claims by their id, such as `{ max: { org_id: "acme", roles: ["manager"] } }`. They come only from userinfo, unless `inIdToken`.
 * Put `auth` in the config and, once the console's address is known, call `allow` with it, closing slash included.
 */
export async function startOidc(accounts, { inIdToken = false, publicClient = false, configuration = {} } = {}) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  defer(close);
  const url = `http://127.0.0.1:${server.address().port}`;
  const login = {
    clientId: "console",
    ...(!publicClient && { clientSecret: "the client's secret" }),
    label: "Example ID",
  };
  const { privateKey } = await generateKeyPair("ES256", { extractable: true });
  const keys = [await exportJWK(privateKey)];
  const claims = Object.values(accounts).flatMap((account) => Object.keys(account));
  // Cookies do not tell ports apart.
  const names = Object.fromEntries(
    ["session", "interaction", "resume"].map((name) => [name, name + server.address().port]),
  );

  function allow(...consoleUrls: string[]) {
    const client = {
      client_id: login.clientId,
      client_secret: login.clientSecret,
      token_endpoint_auth_method: publicClient ? "none" : "client_secret_basic",
      id_token_signed_response_alg: "ES256",
      redirect_uris: consoleUrls.map((each) => `${each}return/${new URL(url).host}`),
    };
    const provider = new Provider(url, {
      clients: [client],
      jwks: { keys },
      cookies: { keys: ["for tests"], names },
      pkce: { required: () => true },
      claims: { openid: ["sub"], profile: [...new Set(claims)] },
      conformIdTokenClaims: !inIdToken,
      features: { devInteractions: { enabled: false }, userinfo: { enabled: !inIdToken } },
      ttl: { AccessToken: 600, IdToken: 600, Grant: 3600, Interaction: 3600, Session: 3600 },
      findAccount: (_, sub) => accounts[sub] && { accountId: sub, claims: () => ({ sub, ...accounts[sub] }) },
      renderError: (context, { error }) => Object.assign(context, { type: "text", body: error }),
      clientBasedCORS: () => false,
      ...configuration,
    });
    const answer = provider.callback();
    server.removeAllListeners("request").on("request", (request, response) => {
      if (!request.url.startsWith("/interaction/")) return answer(request, response);
      interact(provider, request, response).catch((error) => response.writeHead(500).end(String(error)));
    });
  }

  const auth = {
    issuer: url,
    jwks: `${url}/jwks`,
    audience: "tenantry",
    claims: { tenant: "org_id", roles: "roles" },
    login,
  };
  return { url, auth, allow, close };
}

/** Asks who it is, and consents to whatever the client wants. */
async function interact(provider, request, response) {
  const { prompt, params, session } = await provider.interactionDetails(request, response);
  if (prompt.name === "consent") {
    const grant = new provider.Grant({ accountId: session.accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    return provider.interactionFinished(request, response, { consent: { grantId: await grant.save() } });
  }
  if (request.method === "GET") return response.writeHead(200, { "content-type": "text/html" }).end(LOGIN_PAGE);
  const form = new URLSearchParams(await text(request));
  const result = form.has("cancel") ? { error: "access_denied" } : { login: { accountId: form.get("account") } };
  return provider.interactionFinished(request, response, result);
}

/** Takes a page from the console's sign-in through the provider. It resolves when the page is on its way back. */
export async function signInThrough(page, account: string, label = "Example ID") {
  await page.getByRole("button", { name: `Sign in with ${label}` }).click();
  await page.getByLabel("Account", { exact: true }).fill(account);
  await page.getByRole("button", { name: "Continue", exact: true }).click();
}

/** The same with no browser: follows `authorizationUrl`, and gives the query that the provider answers with. */
export async function answerTo(authorizationUrl: string, account: string): Promise<string> {
  const cookies = new Map();
  let url = new URL(authorizationUrl);
  for (const { origin } = url; url.origin === origin; ) {
    const form = url.pathname.startsWith("/interaction/") && { method: "POST", body: new URLSearchParams({ account }) };
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { ...form, headers, redirect: "manual" });
    if (!response.headers.has("location")) throw new Error(`The provider answered: ${await response.text()}`);
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    url = new URL(response.headers.get("location"), url);
  }
  // As the gateway marks it on its way back to the console.
  url.searchParams.set("via", url.pathname.replace(/^.*\/(?=return\/)/, ""));
  return url.search;
}
