// A total is kept as a running sum, so a call costs the same however many came before it.
// The tenant's audit chain is the lock: every start and end of a call takes it anyway, and a second lock could deadlock with it.
import { createHmac } from "node:crypto";
import { type RawBuilder, sql } from "kysely";
import { lockChain } from "../../audit/audit.ts";
import type { Per } from "../../config/allowance-names.ts";
import type { Queries, Tx } from "../../db/database.ts";
import { deriveKey } from "../../db/secret.ts";
import type { TotalKey } from "../../db/tables/approvals.ts";
import type { Call } from "../ledger/ledger.ts";
import type { Claim, Tally } from "../policy/claims.ts";

/** Part of the stored format. */
export function totalKey(secret: string, tenant: string, per: Per, label: string): string {
  return createHmac("sha256", deriveKey(secret, "allowances"))
    .update(JSON.stringify([tenant, per, label]))
    .digest("base64url");
}

export function storedTally(queries: Queries, secret: string, tenant: string): Tally {
  return {
    keyOf: (per, label) => totalKey(secret, tenant, per, label),
    used: (keys) => readUsed(queries, tenant, keys),
  };
}

/**
 * Joins a relation `wanted`, which has a total's name, key and within_ms, to `counted`: what is used now, and since when. The
 * stored sum is corrected by the uses that have left the window since it was written.
 */
function counted(tenant: string): RawBuilder<unknown> {
  const uses = sql`select coalesce(sum(amount), 0) from allowance_uses
    where tenant_id = ${tenant} and name = wanted.name and key = wanted.key`;
  return sql`
    left join lateral (
      select used, since from allowance_totals
      where tenant_id = ${tenant} and name = wanted.name and key = wanted.key and within_ms = wanted.within_ms limit 1
    ) total on true
    cross join lateral (select greatest(total.since, case when wanted.within_ms = 0 then '-infinity'
      else statement_timestamp() - wanted.within_ms * interval '1 ms' end) as since) edge
    cross join lateral (select edge.since, case when total.used is null then (${uses} and at > edge.since)
      else total.used - (${uses} and at > total.since and at <= edge.since) end as used offset 0) counted`;
}

export async function readUsed(queries: Queries, tenant: string, keys: readonly TotalKey[]): Promise<string[]> {
  if (keys.length === 0) return [];
  const wanted = keys.map(({ name, key, withinMs }, place) => ({ place, name, key, within_ms: withinMs }));
  const { rows } = await sql<{ used: string }>`
    select trim_scale(counted.used)::text as used
    from json_to_recordset(${JSON.stringify(wanted)}::json) as wanted (place int, name text, key text, within_ms bigint)
    ${counted(tenant)} order by place`.execute(queries);
  return rows.map(({ used }) => used);
}

/** Takes all of a call's claims, or none. Those whose rule is `approved` may pass their limit. False if another no longer fits. */
export async function reserve(
  tx: Tx,
  call: Call,
  claims: readonly Claim[],
  approved: readonly string[],
): Promise<boolean> {
  if (claims.length === 0) return true;
  const { id, tenant_id: tenant, requested_by: user } = call;
  const wanted = claims.map(({ rule, name, key, withinMs, per, label, amount, max }) => ({
    ...{ name, key, per, amount, max, within_ms: withinMs },
    label: JSON.stringify(label),
    approved: approved.includes(rule),
  }));
  // On its own, so that the next statement sees all that the last holder wrote.
  await lockChain(tx, tenant);
  const { rows } = await sql<{ fits: boolean }>`
    with claim as (
      select wanted.*, counted.* from json_to_recordset(${JSON.stringify(wanted)}::json)
        as wanted (name text, key text, within_ms bigint, per text, label text, amount numeric, max numeric, approved bool)
      ${counted(tenant)}
    ), verdict as (
      select bool_and(approved or max is null or used + amount <= max) as fits from claim
    ), taken as (
      insert into allowance_uses (call_id, name, key, tenant_id, amount, at)
      select ${id}, name, key, ${tenant}, max(amount), statement_timestamp() from claim, verdict where fits group by name, key
      returning name, key, amount
    ), other_windows as (
      update allowance_totals total set used = used + amount from taken
      where tenant_id = ${tenant} and total.name = taken.name and total.key = taken.key
        and not exists (select from claim where (name, key, within_ms) = (total.name, total.key, total.within_ms))
    ), own_windows as (
      insert into allowance_totals (tenant_id, name, key, within_ms, used, since, per, max, label, used_by, used_at)
      select distinct on (name, key, within_ms)
        ${tenant}, name, key, within_ms, used + taken.amount, since, per, max, label::json, ${user}, statement_timestamp()
      from claim join taken using (name, key) order by name, key, within_ms, max
      on conflict (tenant_id, name, key, within_ms) do update set (used, since, max, label, used_by, used_at) =
        (excluded.used, excluded.since, excluded.max, excluded.label, excluded.used_by, excluded.used_at)
    )
    select fits from verdict`.execute(tx);
  return rows[0]?.fits === true;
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
