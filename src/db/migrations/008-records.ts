import type { Migration } from "./index.ts";

export const records: Migration = {
  name: "008-records",
  statements: [
    `create table records (
      id text primary key,
      position bigint generated always as identity,
      tenant_id text not null references tenants on delete cascade,
      kind text not null,
      parent_id text references records on delete cascade deferrable initially deferred,
      tags text[] not null default '{}',
      body json not null,
      secret text,
      due_at timestamptz(3),
      claimed_until timestamptz,
      created_at timestamptz(3) not null default clock_timestamp(),
      updated_at timestamptz(3) not null default clock_timestamp(),
      archived_at timestamptz(3)
    )`,
    "create index on records (tenant_id, kind, position)",
    "create index on records (parent_id, position)",
    "create index on records (due_at) where due_at is not null",
    `create table files (
      id text primary key,
      position bigint generated always as identity,
      tenant_id text not null,
      user_id text not null,
      session_id text,
      tree_id text not null,
      path text collate "C" not null,
      filename text not null,
      mime_type text not null,
      size bigint not null,
      created_at timestamptz(3) not null default clock_timestamp(),
      expires_at timestamptz(3),
      unique (tenant_id, tree_id, path),
      foreign key (tenant_id, tree_id, path) references tree_entries on delete cascade
    )`,
    "create index on files (tenant_id, position)",
    "create index on files (tenant_id, user_id, position)",
    "create index on files (session_id, position)",
    "create index on files (expires_at) where expires_at is not null",
    `alter table sessions
      add network json,
      add vault_ids text[] not null default '{}',
      add resources json not null default '[]',
      add deployment_id text`,
    "create index on sessions (deployment_id, position) where deployment_id is not null",
    "create index on calls (session_id, event_id) where server = 'client' and state = 'started'",
    "create index on sessions (tenant_id) where status = 'idle' and turn is not null",
    `create table outbox (
      position bigint generated always as identity primary key,
      webhook_id text not null,
      tenant_id text not null,
      event json not null
    )`,
  ],
};
