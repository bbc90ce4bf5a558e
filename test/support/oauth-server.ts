import { createHash, randomUUID } from "node:crypto";
import { loopbackServer } from "./loopback.ts";

/**
 * An authorization server for one confidential client, which refuses what RFC 6749 and RFC 7636 say it must. Codes and refresh
 * tokens work once. `redirectUri()` gives the address that the client has registered, and whoever asks is signed in at once.
 */
export async function oauthServer(redirectUri: () => string) {
  const [clientId, clientSecret] = ["tenantry app", "s3cret:&"];
  const state = { expiresIn: 3600, codes: new Map(), refreshTokens: new Set(), tokens: [], refreshes: 0 };
  const http = await loopbackServer(async ({ method, url, headers, body }, response) => {
    const { pathname, searchParams } = new URL(url, "http://localhost");
    const json = (status, value) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (pathname === "/authorize") {
      const asked = Object.fromEntries(searchParams);
      if (asked.client_id !== clientId || asked.redirect_uri !== redirectUri())
        return json(400, { error: "invalid_request" });
      const back = new URL(asked.redirect_uri);
      const code = randomUUID();
      const valid =
        asked.response_type === "code" && asked.code_challenge_method === "S256" && asked.scope === "repo read:user";
      state.codes.set(code, asked);
      back.search = String(
        new URLSearchParams({ ...(valid ? { code } : { error: "invalid_request" }), state: asked.state }),
      );
      return response.writeHead(302, { location: back.href }).end();
    }
    if (pathname !== "/token" || method !== "POST" || headers["content-type"] !== "application/x-www-form-urlencoded")
      return json(400, { error: "invalid_request" });
    const login = atob(headers.authorization?.replace(/^Basic /, "") ?? "")
      .split(":")
      .map(decodeURIComponent);
    if (login.join("\n") !== `${clientId}\n${clientSecret}`) return json(401, { error: "invalid_client" });
    const form = Object.fromEntries(new URLSearchParams(body));
    if (form.grant_type === "authorization_code") {
      const asked = state.codes.get(form.code);
      const challenge = createHash("sha256")
        .update(form.code_verifier ?? "")
        .digest("base64url");
      const proven = /^[\w.~-]{43,128}$/.test(form.code_verifier) && asked?.code_challenge === challenge;
      if (!state.codes.delete(form.code) || !proven || asked.redirect_uri !== form.redirect_uri)
        return json(400, { error: "invalid_grant" });
    } else if (form.grant_type !== "refresh_token") return json(400, { error: "unsupported_grant_type" });
    else if (!state.refreshTokens.delete(form.refresh_token)) return json(400, { error: "invalid_grant" });
    else state.refreshes++;
    const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
    state.tokens.push(access_token);
    state.refreshTokens.add(refresh_token);
    json(200, { access_token, refresh_token, token_type: "Bearer", expires_in: state.expiresIn });
  });
  const config = {
    authorizationUrl: `${http.url}/authorize`,
    tokenUrl: `${http.url}/token`,
    clientId,
    clientSecret,
    scopes: ["repo", "read:user"],
  };
  return { config, state };
}

export const REDIRECT_URI = "https://app.test/connected";

/** Goes as far as a browser would, and gives what the service sends back to the client's page. */
export async function authorize(client, service: string) {
  const { authorization_url } = await client.post("/v1/vaults/me/authorizations", {
    body: { service, redirect_uri: REDIRECT_URI },
  });
  const back = (await fetch(authorization_url, { redirect: "manual" })).headers.get("location");
  return Object.fromEntries(new URL(back).searchParams);
}

export const complete = (client, body: object) => client.post("/v1/vaults/me/authorizations/complete", { body });
