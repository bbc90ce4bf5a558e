// What an issuer's claims grant, in each of the shapes that issuers write them.
import { z } from "zod";
import type { CheckedIssuer } from "../../config/auth.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Reach } from "../../tenants/reach.ts";
import { displayName, id, roles as roleNames } from "../identity-fields.ts";
import { quote } from "../validate.ts";
import { identifier } from "../wire/fields.ts";

/** The claims that matter, under the names of the config's `claims`. They are as the issuer wrote them. */
export type Claims = Partial<Record<keyof CheckedIssuer["claims"] | "name", unknown>>;

export interface Identity {
  reach: Reach;
  name: string | undefined;
  /** One more grant, unless that organisation turns out to be a tenant in its own right. */
  ofOwn?: { organization: string; grant: Reach["grants"][number] } | undefined;
}

/** A role, and the organisations that it is limited to, if any. */
interface Role {
  name: string;
  within?: string[];
  /** Whether those are tenants' ids by the claim's very shape. */
  byTenant?: true;
}

const roleName = identifier(256);

/** Zitadel's `{ manager: { ORG_ID: DOMAIN } }`, or `{ TENANT: ["manager"] }`. */
const rolesByOrganization = z
  .record(roleName, z.union([z.array(roleName), z.record(z.string(), z.string())]))
  .transform((all) =>
    Object.entries(all).flatMap(([key, value]): Role[] => {
      if (Array.isArray(value)) return value.map((name) => ({ name, within: [key], byTenant: true }));
      const within = Object.keys(value);
      return [within.length > 0 ? { name: key, within } : { name: key }];
    }),
  );

const roleClaim = z.union([
  roleNames.transform((names) => names.map((name): Role => ({ name }))),
  rolesByOrganization,
  z.array(rolesByOrganization).transform((lists) => lists.flat()),
]);

/** One id, a list, or Keycloak's `{ ALIAS: { … } }`. */
const tenantClaim = z.union([
  id.transform((one) => [one]),
  z.array(id),
  z.record(identifier(256), z.object({})).transform((all) => Object.keys(all)),
]);

export function pickClaims({ claims }: CheckedIssuer, payload: object): Claims {
  const names = Object.entries({ ...claims, name: "name" });
  return Object.fromEntries(names.flatMap(([key, name]) => (name ? [[key, claimAt(payload, name)]] : [])));
}

/** A dot may be part of a name, as in a URL, or lead into an object. Null counts as absent. */
function claimAt(value: unknown, path: string): unknown {
  if (typeof value !== "object" || value === null) return undefined;
  const entries = Object.entries(value);
  const whole = entries.filter(([key]) => key === path).map(([, found]) => found);
  const nested = entries
    .filter(([key]) => path.startsWith(`${key}.`))
    .map(([key, inner]) => claimAt(inner, path.slice(key.length + 1)));
  return [...whole, ...nested].find((found) => found !== undefined && found !== null);
}

/** `issuers` is every issuer of the config. Refuses claims that are unusable, or grant no tenant. */
export function identityFrom(claims: Claims, issuer: CheckedIssuer, issuers: readonly CheckedIssuer[]): Identity {
  const read = <Value>(key: keyof CheckedIssuer["claims"], schema: z.ZodType<Value>): Value => {
    const { success, data } = schema.safeParse(claims[key]);
    if (!success) throw new UnusableClaim(String(issuer.claims[key]));
    return data;
  };
  const roles = read("roles", roleClaim);
  const byRoles = issuer.claims.tenant === issuer.claims.roles && typeof claims.roles === "object";
  const organizations = [...new Set(roles.flatMap(({ within }) => within ?? []))];
  const named = issuer.claims.tenant && (byRoles ? organizations : read("tenant", tenantClaim));
  const tenants = named ? allowedOf(named, issuer) : (issuer.tenants ?? []);
  const user = read("user", id.transform((own) => issuer.userPrefix + own).pipe(identifier(256)));
  refuseBorrowedId(user, issuer, issuers);

  const holdsEverywhere = ({ within }: Role): boolean =>
    !within || within.some((each) => each === issuer.staffOrganization);
  const limited = roles
    .filter((role) => !holdsEverywhere(role))
    .map(({ name, within = [] }) => ({ tenants: among(within, tenants), roles: [name] }))
    .filter((grant) => grant.tenants.length > 0);
  const grants = [{ tenants, roles: roles.filter(holdsEverywhere).map(({ name }) => name) }, ...limited];
  const [tenant, another] = named || [];
  const home = issuer.claims.organization ? read("organization", id.optional()) : soleOf(organizations, tenant);
  const ofOwn = tenant && !another && home ? grantOf(home, tenant, roles) : undefined;
  return { reach: { user, grants }, name: displayName.parse(claims.name), ofOwn };
}

/** An issuer's id for an organisation need not be the tenant's. But two ids that are both numbers are of one kind, and differ. */
function soleOf([only, ...others]: string[], tenant: string | undefined): string | undefined {
  return others.length > 0 || /^\d+ \d+$/.test(`${only} ${tenant}`) ? undefined : only;
}

function grantOf(organization: string, tenant: string, roles: Role[]): Identity["ofOwn"] {
  const there = roles.filter(({ within, byTenant }) => !byTenant && within?.includes(organization));
  if (organization === tenant || there.length === 0) return undefined;
  return { organization, grant: { tenants: [tenant], roles: there.map(({ name }) => name) } };
}

export class UnusableClaim extends Refusal {
  readonly claim: string;

  constructor(claim: string) {
    super("unauthenticated", `This token was refused. Its claim "${claim}" is missing or unusable. Sign in again.`);
    this.claim = claim;
  }
}

const among = (ids: string[], limit: string[] | "all"): string[] =>
  [...new Set(ids)].filter((each) => limit === "all" || limit.includes(each));

function allowedOf(named: string[], { tenants = "all" }: CheckedIssuer): string[] {
  const allowed = among(named, tenants);
  if (allowed.length > 0) return allowed;
  throw new Refusal(
    "forbidden",
    named[0] === undefined
      ? "Your identity provider grants you no tenant. Ask its admin to add you to one."
      : `Your identity provider may not speak for the tenant ${quote(named[0])}. The operator can list it in that issuer's "tenants".`,
  );
}

/** An id belongs to the issuer with the longest prefix that it starts with. */
function refuseBorrowedId(user: string, own: CheckedIssuer, issuers: readonly CheckedIssuer[]): void {
  const owner = issuers.find(
    ({ userPrefix }) => userPrefix.length > own.userPrefix.length && user.startsWith(userPrefix),
  );
  if (!owner) return;
  throw new Refusal(
    "forbidden",
    `User ids that start with ${quote(owner.userPrefix)} belong to another identity provider. Ask the admin of yours for another id.`,
  );
}
