import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { loopbackServer } from "./loopback.ts";

/**
 * An issuer that publishes its key on loopback. `auth` is its entry for the config, with `more` laid over it, and
 * `token({ sub: "sam", org_id: ["acme", "globex"], roles: ["manager"] })` signs those claims for ten minutes.
 */
export async function startIssuer(more = {}) {
  const { privateKey, publicKey } = await generateKeyPair("ES256");
  const keys = [{ ...(await exportJWK(publicKey)), kid: "only" }];
  const { url } = await loopbackServer((_, response) => response.end(JSON.stringify({ keys })));
  const auth = { issuer: url, jwks: url, audience: "tenantry", claims: { tenant: "org_id", roles: "roles" }, ...more };
  return {
    auth,
    token: (claims: object) =>
      new SignJWT({ iss: auth.issuer, aud: auth.audience, exp: Math.floor(Date.now() / 1000) + 600, ...claims })
        .setProtectedHeader({ alg: "ES256", kid: "only" })
        .sign(privateKey),
  };
}
