import type { Migration } from "./index.ts";

export const limits: Migration = {
  name: "006-limits",
  statements: [
    "alter table tenants add limits json not null default '{}', add model_key text",
    `alter table sessions
      add budget_cents bigint,
      add cost_nanos bigint not null default 0,
      add capped boolean not null default false,
      add slot boolean not null default false,
      add queued_at timestamptz`,
    "create index on sessions (tenant_id) where capped",
    "create index on sessions (tenant_id) where slot",
    "create index on sessions (tenant_id, queued_at) where queued_at is not null",
    "alter table model_requests add cost_nanos bigint",
    `create table monthly_spend (
      tenant_id text not null references tenants on delete cascade,
      month text not null,
      cost_nanos bigint not null,
      primary key (tenant_id, month)
    )`,
    `create table rate_windows (
      tenant_id text primary key references tenants on delete cascade,
      started_at timestamptz not null,
      requests integer not null
    )`,
  ],
};
