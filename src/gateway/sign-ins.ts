import type { CheckedAuth } from "../config/auth.ts";
import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { Principal, TenantLimits } from "../db/tables/tenants.ts";
import { findKeyOwner } from "../tenants/api-keys.ts";
import { anySuspended } from "../tenants/suspensions.ts";
import { tokenVerifier } from "./tokens.ts";
import { quote } from "./validate.ts";

export interface Standing {
  limits: TenantLimits;
  suspended: boolean;
}

/** What a key, a token or the host says of a caller. */
export interface SignIn extends Standing {
  principal: Principal;
  name?: string | undefined;
  /** Whether the sign-in itself still holds. It may cost a query, or a call of the host's code. */
  stillHolds(): Promise<boolean>;
  expiresAt: number;
}

export async function keySignIn(queries: Queries, key: string): Promise<SignIn> {
  const owner = await findKeyOwner(queries, key);
  if (!owner)
    throw new Refusal("unauthenticated", "This API key is unknown or was revoked. Ask your admin for a new one.");
  const { limits, suspended, ...principal } = owner;
  return {
    principal: { ...principal, signedIn: "key" },
    limits,
    suspended,
    stillHolds: async () => (await findKeyOwner(queries, key)) !== undefined,
    expiresAt: Number.POSITIVE_INFINITY,
  };
}

export function tokenSignIn(queries: Queries, auth: CheckedAuth | undefined): (token: string) => Promise<SignIn> {
  const verifyToken = auth && tokenVerifier(auth);
  return async (token) => {
    if (!verifyToken)
      throw new Refusal(
        "unauthenticated",
        'This server takes no tokens, as its config has no "auth". Send an API key.',
      );
    const { principal, ...claims } = await verifyToken(token);
    const standing = await findStanding(queries, principal);
    if (!standing)
      throw new Refusal(
        "forbidden",
        `The token's tenant ${quote(principal.tenant)} does not exist here. The operator can create it.`,
      );
    return { ...standing, ...claims, principal: { ...principal, signedIn: "token" }, stillHolds: async () => true };
  };
}

/** Undefined if their tenant does not exist. */
export function findStanding(queries: Queries, { tenant, user }: Principal): Promise<Standing | undefined> {
  return queries
    .selectFrom("tenants")
    .select(["limits", anySuspended(tenant, [user]).as("suspended")])
    .where("id", "=", tenant)
    .executeTakeFirst();
}
