import type { Principal } from "../db/tables/tenants.ts";

/** The tenants that one sign-in is granted, with its roles there. A key reaches one tenant, and a staff token many. */
export interface Reach extends Pick<Principal, "user" | "via"> {
  /** In a tenant that several of these name, the person has the roles of them all. */
  grants: { tenants: string[] | "all"; roles: string[] }[];
}

export const reachOf = ({ tenant, user, via, roles }: Principal): Reach => ({
  user,
  via,
  grants: [{ tenants: [tenant], roles }],
});

/** Who they are in that tenant, if they are granted it. */
export function principalIn({ grants, ...who }: Reach, tenant: string): Principal | undefined {
  const there = grants.filter(({ tenants }) => tenants === "all" || tenants.includes(tenant));
  return there.length > 0 ? { ...who, tenant, roles: [...new Set(there.flatMap(({ roles }) => roles))] } : undefined;
}

/** In the order that they were granted. */
export function tenantsOf({ grants }: Reach): string[] | "all" {
  return grants.some(({ tenants }) => tenants === "all")
    ? "all"
    : [...new Set(grants.flatMap(({ tenants }) => tenants))];
}

export function reachesSeveral(reach: Reach): boolean {
  const tenants = tenantsOf(reach);
  return tenants === "all" || tenants.length > 1;
}
