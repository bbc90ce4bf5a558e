import type { Principal } from "../db/tables/tenants.ts";

/** An admin manages its own tenant and sees all of its sessions. */
export function isAdmin(principal: Principal): boolean {
  return principal.roles.includes("admin");
}

/** Every user whose act this is. */
export function identitiesOf(principal: Principal): string[] {
  return principal.via === undefined ? [principal.user] : [principal.user, principal.via];
}
