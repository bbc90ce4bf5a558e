import type { Principal } from "../db/tables/tenants.ts";

/** An admin manages its own tenant and sees all of its sessions. */
export function isAdmin(principal: Principal): boolean {
  return principal.roles.includes("admin");
}
