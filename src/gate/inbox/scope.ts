// Which approvals a sign-in may see and decide, in SQL. Each row is judged by the roles that are held in its own tenant.
import { type RawBuilder, sql } from "kysely";
import { hasField } from "../../db/json.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Reach } from "../../tenants/reach.ts";
import { identitiesOf } from "../../tenants/roles.ts";
import { anySuspended } from "../../tenants/suspensions.ts";

type Test = RawBuilder<boolean>;

/** On a row of `approvals`: `mayDecide`, less the admin's right. */
export const theirsToDecide = (person: Principal): Test =>
  sql`(approvals.role is null and approvals.owner = ${person.user}
    or coalesce(approvals.roles, array[approvals.role]) && ${person.roles}::text[]
      and not approvals.requesters && ${identitiesOf(person)}::text[])`;

/** A right comes from one role, so it is enough that one grant passes the test. */
function inAnyGrant({ grants, ...who }: Reach, test: (person: Principal, isAdmin: boolean) => Test): Test {
  const passes = grants.map(({ tenants, roles }) => {
    const there = tenants === "all" ? sql`true` : sql`approvals.tenant_id in (${sql.join([...tenants, null])})`;
    return sql`(${there} and ${test({ ...who, tenant: "", roles }, roles.includes("admin"))})`;
  });
  const suspended = anySuspended(sql.ref("approvals.tenant_id"), identitiesOf({ ...who, tenant: "", roles: [] }));
  return sql`((${sql.join([...passes, sql`false`], sql` or `)}) and not ${suspended})`;
}

/** An admin sees all of a tenant's; anyone else those that are theirs to decide. */
export const visibleTo = (reach: Reach): Test =>
  inAnyGrant(reach, (person, isAdmin) => (isAdmin ? sql`true` : theirsToDecide(person)));

/** What the wire calls `can_decide`. */
export const waitsFor = (reach: Reach): Test =>
  sql`(approvals.status = 'pending' and ${decidedBy(reach.user)} is not true and ${inAnyGrant(
    reach,
    (person, isAdmin) => sql`(${theirsToDecide(person)} or ${sql.lit(isAdmin)} and approvals.role is null)`,
  )})`;

/** PostgreSQL's operators refuse JSON that holds a NUL or half a surrogate pair, as an edited input may. */
const readable = (text: RawBuilder<unknown>): RawBuilder<unknown> =>
  sql`regexp_replace(${text}::text, ${String.raw`\\u(0000|d[89a-f]..)`}, ${String.raw`\\u0001`}, 'g')::jsonb`;

/** Whether a decision of theirs stands. The text alone would also match an edited input that has a field `by`. */
export function decidedBy(user: string): Test {
  const holds = (column: string, part: object): Test =>
    sql`(${hasField(column, ["by"], user)} and ${readable(sql.ref(column))} @> ${readable(sql`${JSON.stringify(part)}`)})`;
  return sql`(${holds("approvals.decision", { by: user })} or ${holds("approvals.signatures", [{ by: user }])})`;
}
