import { timingSafeEqual } from "node:crypto";
import { unescape as percentDecode } from "node:querystring";
import { Refusal } from "../db/refusal.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { hashKey } from "../tenants/api-keys.ts";
import { type Reach, reachOf } from "../tenants/reach.ts";
import { isAdmin } from "../tenants/roles.ts";
import { isSuspended, REVOCATIONS_TOPIC, userSuspended } from "../tenants/suspensions.ts";
import type { Caller, Http } from "./context.ts";
import { hostSignIn } from "./host/sign-in.ts";
import { rateLimiter } from "./rate-limit.ts";
import type { Services } from "./services.ts";
import { keySignIn, notGranted, type SignIn, vouchedSignIn } from "./sign-ins.ts";
import { openPass, PASS_PREFIX } from "./sign-on/passes.ts";
import { tokenVerifier } from "./tokens.ts";
import { validate } from "./validate.ts";
import { identifier } from "./wire/fields.ts";

/** How often a stream's caller is looked up, in case the notice of a revocation or a suspension was lost. A host sends none. */
const RECHECK_MS = 10_000;

export type Authenticate = (
  http: Http,
) => Promise<{ caller: Caller; reach?: Reach; name?: string | undefined; stillValid(): Promise<boolean> }>;

/** Makes the function that establishes who is calling and counts the request against their tenant, or refuses. */
export function authenticator(services: Services): Authenticate {
  const { config, secret } = services;
  const { queries, listen } = services.db;
  const operatorHash = Buffer.from(hashKey(services.operatorKey));
  const isOperators = (key: string): boolean => timingSafeEqual(Buffer.from(hashKey(key)), operatorHash);
  const verifyToken = config.auth && tokenVerifier(config.auth);
  const byHost = hostSignIn(services);
  const countAgainstRate = rateLimiter(queries);
  let revocations = 0;
  listen(REVOCATIONS_TOPIC, () => revocations++);

  const signInOf = async (http: Http, chosen: string | undefined): Promise<SignIn | "operator"> => {
    const keys = presentedKeys(http);
    // Tenantry's own keys come first, since a browser adds the host's cookie to the console's requests too.
    if (byHost && !keys.some((key) => key.startsWith("tnk_") || key.startsWith(PASS_PREFIX) || isOperators(key))) {
      const signIn = await byHost(http);
      if (signIn) return signIn;
      if (keys.length === 0)
        throw new Refusal("unauthenticated", "You are not signed in. Sign in, or send an API key.");
    }
    const key = onlyKey(keys);
    if (isOperators(key)) return "operator";
    if (key.startsWith(PASS_PREFIX)) return vouchedSignIn(services, openPass(secret, config.auth ?? [], key), chosen);
    if (!/^[\w-]+\.[\w-]+\.[\w-]*$/.test(key)) return keySignIn(queries, key);
    if (verifyToken) return vouchedSignIn(services, await verifyToken(key), chosen);
    throw new Refusal("unauthenticated", 'This server takes no tokens, as its config has no "auth". Send an API key.');
  };

  return async (http) => {
    let checked = { at: Date.now(), revocations };
    const chosen = http.req.header("tenantry-tenant");
    const signIn = await signInOf(http, chosen);
    if (chosen !== undefined) refuseOtherTenant(signIn, chosen);
    if (signIn === "operator") return { caller: actingAs(http, signIn), stillValid: async () => true };
    const { principal } = signIn;
    if (signIn.suspended) throw userSuspended();
    await countAgainstRate(http, signIn);
    const caller = actingAs(http, principal) as Principal;
    if (caller.via !== undefined && (await isSuspended(queries, caller))) throw userSuspended();
    const stillValid = async (): Promise<boolean> => {
      const now = { at: Date.now(), revocations };
      if (now.at >= signIn.expiresAt) return false;
      if (checked.revocations === revocations && now.at < checked.at + RECHECK_MS) return true;
      if (!(await signIn.stillHolds()) || (await isSuspended(queries, caller))) return false;
      checked = now;
      return true;
    };
    if (caller.via !== undefined) return { caller, reach: reachOf(caller), stillValid };
    return { caller, reach: signIn.reach ?? reachOf(caller), name: signIn.name, stillValid };
  };
}

function refuseOtherTenant(signIn: SignIn | "operator", chosen: string): void {
  if (signIn === "operator")
    throw new Refusal("forbidden", "The operator key belongs to no tenant, so it cannot choose one. Use a user's key.");
  if (signIn.principal.tenant !== chosen) throw notGranted(chosen);
}

/** With `tenantry-user`, an admin acts as that user, with no roles. */
function actingAs(http: Http, caller: Caller): Caller {
  const header = http.req.header("tenantry-user");
  if (header === undefined) return caller;
  if (caller === "operator" || !isAdmin(caller)) {
    throw new Refusal(
      "forbidden",
      "Only an admin may send the tenantry-user header. Remove it, or use a key with the role admin.",
    );
  }
  // Clients turn other characters into bytes in different ways, and a wrong guess would be another user.
  if (!/^[ -~]+$/.test(header)) {
    throw new Refusal(
      "invalid",
      "tenantry-user must be a user's id in printable ASCII. Percent-encode any other character.",
    );
  }
  return {
    tenant: caller.tenant,
    user: validate(identifier(256), percentDecode(header), "field"),
    roles: [],
    via: caller.user,
    signedIn: caller.signedIn,
  };
}

export function presentedKeys(http: Http): string[] {
  const bearer = /^bearer +(.+)$/i.exec(http.req.header("authorization") ?? "")?.[1];
  return [...new Set([bearer, http.req.header("x-api-key")])].filter((key): key is string => Boolean(key));
}

function onlyKey([key, other]: string[]): string {
  if (other) throw new Refusal("unauthenticated", "Authorization and x-api-key hold different keys. Send only one.");
  if (key) return key;
  throw new Refusal(
    "unauthenticated",
    'No API key was sent. Send one as "Authorization: Bearer KEY" or "x-api-key: KEY".',
  );
}
