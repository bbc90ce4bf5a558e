import type { Migration } from "./index.ts";

export const memory: Migration = {
  name: "021-memory",
  statements: [
    `create table memory_versions (
      id text primary key,
      position bigint generated always as identity,
      tenant_id text not null,
      store_id text not null references records on delete cascade,
      memory_id text not null,
      memory_created_at timestamptz(3) not null,
      operation text not null,
      path text collate "C",
      content json,
      sha256 text,
      size integer,
      user_id text not null,
      session_id text,
      api_key_id text,
      personal boolean not null,
      created_at timestamptz(3) not null,
      replaced_at timestamptz(3),
      redacted_at timestamptz(3),
      redacted_user_id text,
      redacted_key_id text
    )`,
    "create unique index on memory_versions (store_id, path) where replaced_at is null",
    "create index on memory_versions (store_id, position)",
    "create index on memory_versions (memory_id, position)",
    "create index on memory_versions (tenant_id, user_id, position)",
    "create index on memory_versions (tenant_id) include (size) where size is not null",
    "create index on memory_versions (tenant_id, redacted_user_id) where redacted_user_id is not null",
    "create index on memory_versions (replaced_at) where replaced_at is not null",
  ],
};
