// One load of the page serves one tenant, which `?tenant=` in its address chooses. A trip's return puts that back first.
import "./trip.ts";
import type { Me } from "./me.ts";

let tenant = new URLSearchParams(location.search).get("tenant") || undefined;

/** Undefined until the address or the server has said. */
export const currentTenant = (): string | undefined => tenant;

export const addressIn = (id: string, hash: string): string => `?${new URLSearchParams({ tenant: id })}${hash}`;

/** Holds this load to the tenant that the server chose, and so too a reload or a copy of the address. */
export function settleTenant(me: Me): void {
  tenant = me.tenant?.id;
  if (tenant && me.tenants) history.replaceState(history.state, "", addressIn(tenant, location.hash));
}
