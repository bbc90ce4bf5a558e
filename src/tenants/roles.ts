import { closest } from "../config/suggest.ts";
import type { Principal } from "../db/tables/tenants.ts";

/** An admin manages its own tenant and sees all of its sessions. */
export function isAdmin(principal: Principal): boolean {
  return principal.roles.includes("admin");
}

/** A warning for each role that looks like a slip for `admin` or for one of `named`. Any other may be meant for a rule. */
export function roleWarnings(roles: readonly string[], named: readonly string[]): string[] {
  const known = ["admin", ...named];
  return roles.flatMap((role) => {
    const meant = known.includes(role) ? undefined : closest(role.normalize("NFKC"), known);
    if (meant === undefined) return [];
    return `The role ${JSON.stringify(role)} is not one that this server names, and roles are compared exactly. Did you mean "${meant}"?`;
  });
}

/** Every user whose act this is. */
export function identitiesOf(principal: Principal): string[] {
  return principal.via === undefined ? [principal.user] : [principal.user, principal.via];
}
