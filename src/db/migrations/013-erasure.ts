import type { Migration } from "./index.ts";

const KEPT = ["chain", "position", "tenant_id", "at", "action", "session_id", "tool", "hash"];
const keptOf = (row: string): string => `(${KEPT.map((column) => `${row}.${column}`).join(", ")})`;

export const erasure: Migration = {
  name: "013-erasure",
  statements: [
    "alter table model_requests add revision text, add deleted_tenant text, alter tenant_id drop not null",
    `create table deleted_sessions (
      id text primary key,
      tenant_id text not null references tenants on delete cascade,
      user_id text not null,
      erased boolean not null default false
    )`,
    "create index on deleted_sessions (tenant_id, user_id)",
    `create table erasures (
      id text primary key,
      position bigint generated always as identity,
      tenant_id text not null references tenants on delete cascade,
      subject text not null,
      sealed_user text,
      step text,
      step_at timestamptz not null default clock_timestamp(),
      reached bigint not null default 0,
      tidied_by text[] not null default '{}',
      created_at timestamptz(3) not null default clock_timestamp(),
      finished_at timestamptz(3)
    )`,
    "create index on erasures (tenant_id, subject)",
    "create unique index on erasures (subject) where finished_at is null",
    "alter table idempotency_keys add about_user text",

    "alter table audit_records add seal text",
    "drop trigger append_only on audit_records",
    `create trigger append_only before delete or truncate on audit_records
      for each statement execute function refuse_change()`,
    `create trigger only_erasure before update on audit_records for each statement
      when (current_setting('tenantry.erasing', true) is distinct from 'on') execute function refuse_change()`,
    `create trigger only_stubs before update on audit_records for each row
      when (new.seal is null or ${keptOf("new")} is distinct from ${keptOf("old")}) execute function refuse_change()`,
  ],
};
