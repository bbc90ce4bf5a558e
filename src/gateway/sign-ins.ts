import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { Principal, TenantLimits } from "../db/tables/tenants.ts";
import { findKeyOwner } from "../tenants/api-keys.ts";
import { firstTenantOf } from "../tenants/granted-tenants.ts";
import { principalIn, type Reach, tenantsOf } from "../tenants/reach.ts";
import { anySuspended } from "../tenants/suspensions.ts";
import type { Services } from "./services.ts";
import { identityFrom } from "./sign-on/claims.ts";
import type { Vouched } from "./tokens.ts";
import { quote } from "./validate.ts";

export interface Standing {
  limits: TenantLimits;
  suspended: boolean;
}

/** What a key, a token or the host says of a caller. */
export interface SignIn extends Standing {
  principal: Principal;
  /** Default: the principal's tenant alone. */
  reach?: Reach;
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

/** Signs in to the `chosen` tenant or, with none, to the first that is granted. */
export async function vouchedSignIn(
  { db, config }: Pick<Services, "db" | "config">,
  { issuer, claims, expiresAt }: Vouched,
  chosen: string | undefined,
): Promise<SignIn> {
  const { reach, name, ofOwn } = identityFrom(claims, issuer, config.auth ?? []);
  if (ofOwn && !(await firstTenantOf(db.queries, reach.user, [ofOwn.organization]))) reach.grants.push(ofOwn.grant);
  if (chosen !== undefined && !principalIn(reach, chosen)) throw notGranted(chosen);
  const wanted = chosen === undefined ? tenantsOf(reach) : [chosen];
  const found = await firstTenantOf(db.queries, reach.user, wanted);
  const principal = found && principalIn(reach, found.id);
  if (!principal) {
    const fault =
      wanted !== "all" && wanted.length === 1
        ? `The token's tenant ${quote(String(wanted[0]))} does not exist here. The operator can create it.`
        : "None of the token's tenants exists here. The operator can create them.";
    throw new Refusal("forbidden", fault);
  }
  const { limits, suspended } = found;
  const stillHolds = async (): Promise<boolean> => true;
  return { limits, suspended, principal: { ...principal, signedIn: "token" }, reach, name, expiresAt, stillHolds };
}

/** It reads the same whether or not that tenant exists. */
export const notGranted = (tenant: string): Refusal =>
  new Refusal(
    "forbidden",
    `This sign-in is not granted the tenant ${quote(tenant)}. Check the id and its letter case, or sign in as somebody who is.`,
  );

/** Undefined if their tenant does not exist. */
export function findStanding(queries: Queries, { tenant, user }: Principal): Promise<Standing | undefined> {
  return queries
    .selectFrom("tenants")
    .select(["limits", anySuspended(tenant, [user]).as("suspended")])
    .where("id", "=", tenant)
    .executeTakeFirst();
}
