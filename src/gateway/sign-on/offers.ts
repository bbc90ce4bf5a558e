import type { Login } from "./logins.ts";

interface Offers {
  issuers: { id: string; label: string }[];
  by_tenant: boolean;
}

/** An issuer with a list of tenants is shown only to a visitor who names one of them, and then comes first. */
export function offersTo(tenant: string | undefined, logins: Login[]): Offers {
  const common = logins.filter(({ issuer }) => !Array.isArray(issuer.tenants));
  const own = logins.filter(({ issuer: { tenants } }) => Array.isArray(tenants) && tenants.some((id) => id === tenant));
  return {
    issuers: [...own, ...common].map(({ id, label }) => ({ id, label })),
    by_tenant: own.length === 0 && common.length < logins.length,
  };
}
