import type { CheckedIssuer } from "./auth.ts";

/** What is allowed with several issuers, but lets one of them speak for another's people. */
export function authWarnings(issuers: readonly CheckedIssuer[]): string[] {
  if (issuers.length < 2) return [];
  return issuers.flatMap((each, index) => {
    const key = `auth[${index}] (${each.issuer})`;
    const rival = issuers.slice(0, index).findIndex((other) => shareUsers(each, other));
    return [
      !each.tenants && `${key} may speak for every tenant. List its own in "tenants", or write tenants: "all".`,
      rival >= 0 &&
        `${key} shares a tenant with auth[${rival}], so a user id that both give is one person there. Give one of them a "userPrefix".`,
    ].filter((warning) => typeof warning === "string");
  });
}

function shareUsers(one: CheckedIssuer, other: CheckedIssuer): boolean {
  if (one.issuer === other.issuer || one.userPrefix !== other.userPrefix) return false;
  const [ours, theirs] = [one.tenants, other.tenants];
  return !Array.isArray(ours) || !Array.isArray(theirs) || ours.some((tenant) => theirs.includes(tenant));
}
