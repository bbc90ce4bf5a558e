// A call may run days after its message was sent, so the sender's right to it is looked up each time.
import { sql } from "kysely";
import { chainOf } from "../audit/audit.ts";
import type { Queries } from "../db/database.ts";
import { hasField } from "../db/json.ts";
import type { Signature } from "../db/tables/approvals.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { isDisabled } from "../tenants/disabled-tools.ts";
import { identitiesOf } from "../tenants/roles.ts";
import { anySuspended } from "../tenants/suspensions.ts";
import type { Objection } from "./policy/verdict.ts";

export interface Authority {
  /** Those that the sender had, and still has. */
  roles: string[];
  objection?: Objection | undefined;
}

const denied = (why: string): Objection => ({ rule: "authority", deny: `Not run: ${why}.` });

export async function authorityOf(
  queries: Queries,
  sender: Principal,
  call: { server: string; tool: string },
): Promise<Authority> {
  const { tenant, user, via } = sender;
  const { rows } = await sql<{ suspended: boolean; disabled: boolean; keys: string[][] | null }>`
    select ${anySuspended(tenant, identitiesOf(sender))} as suspended, ${isDisabled(tenant, call)} as disabled,
      (select json_agg(distinct roles::jsonb) from api_keys where tenant_id = ${tenant} and user_id = ${via ?? user}) as keys
  `.execute(queries);
  const { suspended, disabled, keys } = rows[0] as (typeof rows)[number];
  // Any key of the same user will do, so that rotating one stops nothing.
  const held = keys?.flat() ?? [];
  const intact = keys !== null && (via ? ["admin"] : sender.roles).every((role) => held.includes(role));
  const lapsed = !intact && (await usedKey(queries, sender));
  const roles = lapsed ? sender.roles.filter((role) => held.includes(role)) : sender.roles;

  if (suspended) return { roles, objection: denied("the user who asked for this call is suspended") };
  if (lapsed && (via || !keys))
    return { roles, objection: denied("the key that asked for this call has been revoked") };
  const off = { rule: "disabled", deny: `Not run: the operator has switched ${call.tool} off for now.` };
  return { roles, objection: disabled ? off : undefined };
}

/** A sender that an earlier release stored does not say. It is taken to have used a key if one of its user's was ever revoked. */
async function usedKey(queries: Queries, { tenant, user, via, signedIn }: Principal): Promise<boolean> {
  if (signedIn) return signedIn === "key";
  const { rows } = await sql`
    select from audit_records where chain = ${chainOf(tenant)}
      and action = 'key.revoked' and ${hasField("body", ["user"], via ?? user)} limit 1`.execute(queries);
  return rows.length > 0;
}

/** Leaves out those of people who are suspended, or were erased: one of those could come back and sign a second time. */
export async function stillStanding(queries: Queries, tenant: string, signatures: Signature[]): Promise<Signature[]> {
  if (signatures.length === 0) return [];
  const { rows } = await sql<{ signer: string }>`
    select signer from unnest(${signatures.map(({ by }) => by)}::text[]) signer
    where ${anySuspended(tenant, [sql`signer`])} or exists (select from erasures where id = signer)`.execute(queries);
  return signatures.filter(({ by }) => !rows.some(({ signer }) => signer === by));
}
