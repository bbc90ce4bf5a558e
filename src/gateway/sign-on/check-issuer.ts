import { createRemoteJWKSet } from "jose";
import type { CheckedIssuer } from "../../config/auth.ts";
import { describeFetchError } from "../../net/guard.ts";
import { openLogins } from "./logins.ts";

/** For `tenantry doctor`. Throws with the cause and the remedy, or gives a few words on what answered. */
export async function checkIssuer(issuer: CheckedIssuer): Promise<string> {
  const failed =
    (what: string, key: string) =>
    (error: unknown): never => {
      throw new Error(`Its ${what} could not be read: ${describeFetchError(error)}. Check "${key}".`);
    };
  const [login] = await openLogins([issuer]);
  await createRemoteJWKSet(new URL(issuer.jwks)).reload().catch(failed("keys", "jwks"));
  if (!login) return `${issuer.issuer} has keys`;
  await login.discover().catch(failed("OpenID configuration", "issuer"));
  return `${issuer.issuer} has keys and a sign-in; register the console's address with ${login.returnPath} after it`;
}
