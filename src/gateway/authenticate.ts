import { timingSafeEqual } from "node:crypto";
import { unescape as percentDecode } from "node:querystring";
import type { CheckedAuth } from "../config/settings.ts";
import type { Database } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { Principal, TenantLimits } from "../db/tables/tenants.ts";
import { findKeyOwner, hashKey } from "../tenants/api-keys.ts";
import { countRequest } from "../tenants/rate.ts";
import { isAdmin } from "../tenants/roles.ts";
import { anySuspended, isSuspended, REVOCATIONS_TOPIC, userSuspended } from "../tenants/suspensions.ts";
import type { Caller, Http } from "./context.ts";
import { tokenVerifier } from "./tokens.ts";
import { quote, validate } from "./validate.ts";
import { identifier } from "./wire/fields.ts";

/** How often a stream's caller is looked up, in case the notice of a revocation or a suspension was lost. */
const RECHECK_MS = 10_000;

interface Credential {
  principal: Principal;
  limits: TenantLimits;
  suspended: boolean;
  /** Whether the key or token itself still holds. A key's answer costs a query. */
  stillHolds(): Promise<boolean>;
  expiresAt: number;
}

export type Authenticate = (http: Http) => Promise<{ caller: Caller; stillValid(): Promise<boolean> }>;

/** Makes the function that establishes who is calling and counts the request against their tenant, or refuses. */
export function authenticator(
  { queries, listen }: Database,
  operatorKey: string,
  auth: CheckedAuth | undefined,
): Authenticate {
  const operatorHash = Buffer.from(hashKey(operatorKey));
  const verifyToken = auth && tokenVerifier(auth);
  let revocations = 0;
  listen(REVOCATIONS_TOPIC, () => revocations++);

  const byKey = async (key: string): Promise<Credential> => {
    const owner = await findKeyOwner(queries, key);
    if (!owner)
      throw new Refusal("unauthenticated", "This API key is unknown or was revoked. Ask your admin for a new one.");
    const { limits, suspended, ...principal } = owner;
    const stillHolds = async (): Promise<boolean> => (await findKeyOwner(queries, key)) !== undefined;
    return {
      principal: { ...principal, signedIn: "key" },
      limits,
      suspended,
      stillHolds,
      expiresAt: Number.POSITIVE_INFINITY,
    };
  };

  const byToken = async (token: string): Promise<Credential> => {
    if (!verifyToken)
      throw new Refusal(
        "unauthenticated",
        'This server takes no tokens, as its config has no "auth". Send an API key.',
      );
    const { principal, expiresAt } = await verifyToken(token);
    const tenant = await queries
      .selectFrom("tenants")
      .select(["limits", anySuspended(principal.tenant, [principal.user]).as("suspended")])
      .where("id", "=", principal.tenant)
      .executeTakeFirst();
    if (!tenant)
      throw new Refusal(
        "forbidden",
        `The token's tenant ${quote(principal.tenant)} does not exist here. The operator can create it.`,
      );
    return { ...tenant, principal: { ...principal, signedIn: "token" }, stillHolds: async () => true, expiresAt };
  };

  return async (http) => {
    const key = presentedKey(http);
    if (timingSafeEqual(Buffer.from(hashKey(key)), operatorHash))
      return { caller: actingAs(http, "operator"), stillValid: async () => true };
    let checked = { at: Date.now(), revocations };
    const credential = await (/^[\w-]+\.[\w-]+\.[\w-]*$/.test(key) ? byToken(key) : byKey(key));
    const { principal, limits } = credential;
    if (credential.suspended) throw userSuspended();
    const perMinute = limits.requests_per_minute;
    const wait = perMinute && (await countRequest(queries, principal.tenant, perMinute));
    if (wait) {
      http.header("retry-after", String(wait));
      throw new Refusal(
        "too_many",
        `This tenant may make ${perMinute} requests a minute. Try again in ${wait} seconds.`,
      );
    }
    const caller = actingAs(http, principal) as Principal;
    if (caller.via !== undefined && (await isSuspended(queries, caller))) throw userSuspended();
    const stillValid = async (): Promise<boolean> => {
      const now = { at: Date.now(), revocations };
      if (now.at >= credential.expiresAt) return false;
      if (checked.revocations === revocations && now.at < checked.at + RECHECK_MS) return true;
      if (!(await credential.stillHolds()) || (await isSuspended(queries, caller))) return false;
      checked = now;
      return true;
    };
    return { caller, stillValid };
  };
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

function presentedKey(http: Http): string {
  const bearer = /^bearer +(.+)$/i.exec(http.req.header("authorization") ?? "")?.[1];
  const apiKey = http.req.header("x-api-key");
  if (bearer && apiKey && bearer !== apiKey) {
    throw new Refusal("unauthenticated", "Authorization and x-api-key hold different keys. Send only one.");
  }
  const key = bearer ?? apiKey;
  if (key) return key;
  throw new Refusal(
    "unauthenticated",
    'No API key was sent. Send one as "Authorization: Bearer KEY" or "x-api-key: KEY".',
  );
}
