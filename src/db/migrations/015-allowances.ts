import type { Migration } from "./index.ts";

// These run for every call that has an allowance. As functions they save a round trip, and are planned once.
const PLANNED_ONCE = "language plpgsql set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off";

/** What is used at a moment, and since when: the stored sum, less the uses that have left its window. */
const TOTAL = `
  create function allowance_total(tenant text, of_name text, of_key text, window_ms bigint, moment timestamptz,
    out used numeric, out since timestamptz) stable ${PLANNED_ONCE} as $$
  declare
    edge timestamptz := case when window_ms = 0 then '-infinity' else moment - window_ms * interval '1 ms' end;
  begin
    select total.used, total.since into used, since from allowance_totals total
      where (tenant_id, name, key, within_ms) = (tenant, of_name, of_key, window_ms);
    if not found then
      select coalesce(sum(amount), 0) into used from allowance_uses
        where (tenant_id, name, key) = (tenant, of_name, of_key) and at > edge;
    elsif edge > since then
      select used - coalesce(sum(amount), 0) into used from allowance_uses
        where (tenant_id, name, key) = (tenant, of_name, of_key) and at > since and at <= edge;
    end if;
    since := greatest(since, edge);
  end $$`;

/** The tenant's audit chain is the lock. Every start and end of a call takes it anyway, and a second lock could deadlock with it. */
const RESERVE = `
  create function reserve_allowances(tenant text, call text, caller text, claims json) returns boolean ${PLANNED_ONCE} as $$
  declare
    moment timestamptz;
    taken record;
  begin
    perform from audit_heads where chain = (select position from tenants where id = tenant) for no key update;
    moment := clock_timestamp();
    -- If all the claims fit, their totals are made or brought up to now.
    with claim as (
      select * from json_to_recordset(claims)
        as wanted (name text, key text, within_ms bigint, per text, label text, amount numeric, max numeric, approved bool),
        allowance_total(tenant, name, key, within_ms, moment)
    )
    insert into allowance_totals (tenant_id, name, key, within_ms, used, since, per, max, label, used_by, used_at)
    select distinct on (name, key, within_ms) tenant, name, key, within_ms, used, since, per, max, label::json, caller, moment
    from claim where not exists (select from claim where used + amount > max and not approved) order by name, key, within_ms, max
    on conflict (tenant_id, name, key, within_ms) do update set (used, since, max, label, used_by, used_at) =
      (excluded.used, excluded.since, excluded.max, excluded.label, excluded.used_by, excluded.used_at);
    if not found then return false; end if;
    -- A use counts in every window of its name and key, also in those that only another tool has.
    for taken in
      insert into allowance_uses (call_id, tenant_id, name, key, amount, at)
      select call, tenant, name, key, max(amount), moment from json_to_recordset(claims) as (name text, key text, amount numeric)
      group by name, key returning name, key, amount
    loop
      update allowance_totals set used = used + taken.amount where (tenant_id, name, key) = (tenant, taken.name, taken.key);
    end loop;
    return true;
  end $$`;

export const allowances: Migration = {
  name: "015-allowances",
  statements: [
    `create table allowance_uses (
      call_id text not null,
      name text not null,
      key text not null,
      tenant_id text not null references tenants on delete cascade,
      amount numeric not null,
      at timestamptz not null,
      primary key (call_id, name, key)
    )`,
    "create index on allowance_uses (tenant_id, name, key, at)",
    `create table allowance_totals (
      tenant_id text not null references tenants on delete cascade,
      name text not null,
      key text not null,
      within_ms bigint not null,
      position bigint generated always as identity,
      used numeric not null,
      since timestamptz not null,
      per text not null,
      max numeric,
      label json,
      used_by text,
      used_at timestamptz(3) not null,
      primary key (tenant_id, name, key, within_ms)
    )`,
    "create index on allowance_totals (tenant_id, position)",

    TOTAL,
    RESERVE,
  ],
};
