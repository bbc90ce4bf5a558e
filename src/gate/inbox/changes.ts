// The notices of the triggers on `approvals` and `handoffs`: a tenant, and the digest of a role or a user that a change concerns.
import { createHash } from "node:crypto";
import { principalIn, type Reach } from "../../tenants/reach.ts";
import { isAdmin } from "../../tenants/roles.ts";

export const INBOXES_TOPIC = "inboxes";

const digestOf = (kind: "role" | "user", name: string): string =>
  createHash("sha256").update(`${kind} ${name}`).digest("hex");

/** Makes the function that gives a notice's tenant, if the change is one that this person can see. */
export function concerning(reach: Reach): (notice: string) => string | undefined {
  const own = digestOf("user", reach.user);
  const roleOf = new Map(reach.grants.flatMap(({ roles }) => roles.map((role) => [digestOf("role", role), role])));
  return (notice) => {
    const [tenant = "", digest = ""] = notice.split(" ");
    const person = principalIn(reach, tenant);
    const role = roleOf.get(digest);
    const theirs = person && (isAdmin(person) || digest === own || (role !== undefined && person.roles.includes(role)));
    return theirs ? tenant : undefined;
  };
}
