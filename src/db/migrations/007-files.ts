import type { Migration } from "./index.ts";

export const files: Migration = {
  name: "007-files",
  statements: [
    // No foreign key: a row must outlive its tenant until the bytes are gone too.
    `create table blobs (
      key text primary key,
      tenant_id text not null,
      hash text not null,
      place text not null,
      state text not null,
      pins integer not null default 1,
      pinned_at timestamptz not null default clock_timestamp()
    )`,
    "create index on blobs (tenant_id, hash)",
    "create index on blobs (key) where state = 'doomed'",
    "create table blob_data (key text primary key, data bytea not null)",
    `create table trees (
      tenant_id text not null references tenants on delete cascade,
      id text not null,
      session_id text references sessions on delete cascade,
      version bigint not null default 0,
      primary key (tenant_id, id)
    )`,
    "create index on trees (session_id)",
    `create table tree_entries (
      tenant_id text not null,
      tree_id text not null,
      path text collate "C" not null,
      kind text not null,
      mode integer not null,
      size bigint not null,
      mtime bigint not null,
      chunks text[] not null,
      target text,
      primary key (tenant_id, tree_id, path),
      foreign key (tenant_id, tree_id) references trees on delete cascade
    )`,
    "create index on tree_entries using gin (chunks)",
    "alter table sessions add lifecycle text not null default 'hybrid', add team text, add team_key text",
    "create index on sessions (team_key) where team_key is not null",
    `create table teams (
      key text primary key,
      tenant_id text not null references tenants on delete cascade,
      exchanges integer not null default 0
    )`,
    "create table workers (id text primary key, agents text[] not null, seen_at timestamptz not null)",
  ],
};
