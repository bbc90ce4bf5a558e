import type { Migration } from "./index.ts";

export const approvals: Migration = {
  name: "005-approvals",
  statements: [
    `create table approvals (
      id text primary key,
      position bigint generated always as identity,
      tenant_id text not null,
      session_id text not null,
      tool_use_id text not null,
      call_id text not null,
      agent_id text not null,
      owner text not null,
      requested_by text not null,
      requesters text[] not null,
      role text,
      request json not null,
      status text not null default 'pending',
      decision json,
      created_at timestamptz(3) not null default clock_timestamp(),
      expires_at timestamptz(3),
      closed_at timestamptz(3),
      foreign key (session_id, tool_use_id) references calls on delete cascade
    )`,
    "create index on approvals (session_id, tool_use_id)",
    "create index on approvals (tenant_id, position)",
    "create index on approvals (tenant_id, position) where status = 'pending'",
    "create index on approvals (expires_at) where status = 'pending'",
    `create table grants (
      id text primary key,
      position bigint generated always as identity,
      tenant_id text not null references tenants on delete cascade,
      user_id text not null,
      agent_id text not null,
      server text not null,
      tool text not null,
      scope text not null,
      digest text not null,
      input json,
      rules json,
      granted_by text not null,
      created_at timestamptz(3) not null default clock_timestamp(),
      unique (tenant_id, user_id, agent_id, server, tool, scope, digest)
    )`,
    "create index on grants (tenant_id, position)",
  ],
};
