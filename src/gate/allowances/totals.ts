// A total is kept as a running sum, so a call costs the same however many came before it.
// The database's functions `allowance_total` and `reserve_allowances` do the adding: see db/migrations/015-allowances.ts.
import { createHmac } from "node:crypto";
import { sql } from "kysely";
import { chainOf } from "../../audit/audit.ts";
import type { Per } from "../../config/allowance-names.ts";
import type { Queries, Tx } from "../../db/database.ts";
import type { TotalKey } from "../../db/tables/approvals.ts";
import type { Call } from "../ledger/ledger.ts";
import type { Claim, Tally } from "../policy/claims.ts";

/** Part of the stored format. */
export function totalKey(secret: Buffer, tenant: string, per: Per, label: string): string {
  return createHmac("sha256", secret)
    .update(JSON.stringify([tenant, per, label]))
    .digest("base64url");
}

/** `readAt` is told where the tenant's audit log ended when the totals were read. */
export function storedTally(queries: Queries, secret: Buffer, tenant: string, readAt: (seq: number) => void): Tally {
  return {
    keyOf: (per, label) => totalKey(secret, tenant, per, label),
    async used(keys) {
      const totals = await readTotals(queries, tenant, keys);
      readAt(totals[0]?.seq ?? 0);
      return totals.map(({ used }) => used);
    },
  };
}

export async function readTotals(
  queries: Queries,
  tenant: string,
  keys: readonly TotalKey[],
): Promise<{ used: string; seq: number }[]> {
  if (keys.length === 0) return [];
  const wanted = JSON.stringify(
    keys.map(({ name, key, withinMs }, place) => ({ name, key, within_ms: withinMs, place })),
  );
  const { rows } = await sql<{ used: string; seq: number }>`
    select trim_scale(used)::text as used, (select seq from audit_heads where chain = ${chainOf(tenant)})
    from json_to_recordset(${wanted}::json) as wanted (name text, key text, within_ms bigint, place int),
      allowance_total(${tenant}, name, key, within_ms, statement_timestamp())
    order by place`.execute(queries);
  return rows;
}

/** Takes all of a call's claims, or none. Those whose rule is `approved` may pass their limit. False if another no longer fits. */
export async function reserve(
  tx: Tx,
  call: Call,
  claims: readonly Claim[],
  approved: readonly string[],
): Promise<boolean> {
  if (claims.length === 0) return true;
  const wanted = claims.map(({ rule, name, key, withinMs, per, label, amount, max }) => ({
    name,
    key,
    within_ms: withinMs,
    per,
    amount,
    max,
    label: JSON.stringify(label),
    approved: approved.includes(rule),
  }));
  const { rows } = await sql<{ taken: boolean }>`
    select reserve_allowances(${call.tenant_id}, ${call.id}, ${call.requested_by}, ${JSON.stringify(wanted)}::json) as taken`.execute(
    tx,
  );
  return rows[0]?.taken === true;
}

/** Gives back what a call took. The transaction must already have written to the tenant's audit log. */
export async function release(tx: Tx, callId: string): Promise<void> {
  await sql`
    with given as (delete from allowance_uses where call_id = ${callId} returning *)
    update allowance_totals total set used = used - amount from given
    where (total.tenant_id, total.name, total.key) = (given.tenant_id, given.name, given.key) and at > since`.execute(
    tx,
  );
}
