import type { Migration } from "./index.ts";

export const sessions: Migration = {
  name: "002-sessions",
  statements: [
    `create table tenants (
      id text primary key,
      position bigint generated always as identity unique,
      name json not null,
      vars json not null,
      created_at timestamptz(3) not null default clock_timestamp()
    )`,
    // An id names a folder, and some file systems ignore letter case.
    "create unique index on tenants (lower(id))",
    `create table api_keys (
      id text primary key,
      position bigint generated always as identity,
      tenant_id text not null references tenants on delete cascade,
      hash text not null unique,
      user_id text not null,
      roles json not null,
      created_at timestamptz(3) not null default clock_timestamp()
    )`,
    "create index on api_keys (tenant_id, position)",
    `create table sessions (
      id text primary key,
      position bigint generated always as identity,
      tenant_id text not null references tenants on delete cascade,
      user_id text not null,
      agent_id text not null,
      agent_version integer not null,
      agent json not null,
      environment_id text not null,
      title json,
      metadata json not null,
      status text not null default 'idle',
      transcript_id uuid not null default gen_random_uuid(),
      last_seq bigint not null default 0,
      due boolean not null default false,
      holder text,
      epoch integer not null default 0,
      turn json,
      input_tokens bigint not null default 0,
      output_tokens bigint not null default 0,
      cache_read_tokens bigint not null default 0,
      cache_write_5m_tokens bigint not null default 0,
      cache_write_1h_tokens bigint not null default 0,
      active_ms bigint not null default 0,
      created_at timestamptz(3) not null default clock_timestamp(),
      updated_at timestamptz(3) not null default clock_timestamp(),
      archived_at timestamptz(3)
    )`,
    "create index on sessions (tenant_id, position)",
    "create index on sessions (tenant_id, user_id, position)",
    "create index on sessions (tenant_id) where due",
    "create index on sessions (holder) where holder is not null",
    `create table events (
      session_id text not null references sessions on delete cascade,
      seq bigint not null,
      id text not null,
      type text not null,
      body json not null,
      sender json,
      created_at timestamptz(3) not null default clock_timestamp(),
      processed_at timestamptz(3),
      primary key (session_id, seq),
      unique (session_id, id)
    )`,
    "create index on events (session_id, seq) where processed_at is null",
    // What was spent stays spent, so these rows outlive their session.
    `create table model_requests (
      id text primary key,
      tenant_id text not null references tenants on delete cascade,
      session_id text not null,
      user_id text not null,
      agent_id text not null,
      model text not null,
      input_tokens bigint not null,
      output_tokens bigint not null,
      cache_read_tokens bigint not null,
      cache_write_5m_tokens bigint not null,
      cache_write_1h_tokens bigint not null,
      at timestamptz(3) not null default clock_timestamp()
    )`,
    "create index on model_requests (tenant_id, at)",
    `create table idempotency_keys (
      tenant_id text not null,
      user_id text not null,
      key text not null,
      fingerprint text not null,
      subject text,
      response json,
      created_at timestamptz(3) not null default clock_timestamp(),
      primary key (tenant_id, user_id, key)
    )`,
    "create index on idempotency_keys (created_at)",
    "create index on idempotency_keys (subject)",
  ],
};
