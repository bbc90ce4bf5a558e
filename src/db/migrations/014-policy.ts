import type { Migration } from "./index.ts";

export const policy: Migration = {
  name: "014-policy",
  statements: [
    `alter table approvals add roles text[], add people integer not null default 1, add signatures json,
      add escalates_at timestamptz(3), add escalated_at timestamptz(3)`,
    "create index on approvals (escalates_at) where status = 'pending'",
    "alter table sessions add origin_id text, add annotated boolean not null default false",
    "create index on sessions (origin_id) where origin_id is not null",
    "create index on api_keys (tenant_id, user_id)",
    "create index on audit_records (chain, actor, position) where action = 'call.finished'",
    "create index on audit_records (chain, at) where action = 'call.finished'",

    `create table suspensions (
      tenant_id text not null references tenants on delete cascade,
      user_id text not null,
      position bigint generated always as identity,
      created_at timestamptz(3) not null default clock_timestamp(),
      primary key (tenant_id, user_id)
    )`,
    `create table disabled_tools (
      id text primary key,
      position bigint generated always as identity,
      tenant_id text references tenants on delete cascade,
      server text not null,
      tool text not null,
      created_at timestamptz(3) not null default clock_timestamp(),
      unique nulls not distinct (tool, server, tenant_id)
    )`,

    `create table unknown_calls (
      id text primary key,
      position bigint generated always as identity,
      tenant_id text not null references tenants on delete cascade,
      session_id text not null,
      user_id text not null,
      server text not null,
      tool text not null,
      input json,
      started_at timestamptz(3) not null,
      outcome text,
      note json,
      resolved_by text,
      resolved_at timestamptz(3)
    )`,
    "create index on unknown_calls (tenant_id, position)",
    "create index on unknown_calls (tenant_id, position) where outcome is null",
    // A fork has copies, under the same ids.
    `insert into unknown_calls (id, tenant_id, session_id, user_id, server, tool, input, started_at)
      select id, tenant_id, session_id, requested_by, server, tool, input, coalesce((
        select min(at) from audit_records where chain = (select position from tenants where id = first.tenant_id)
          and session_id = first.session_id and action = 'call.started' and strpos(body, first.id) > 0), clock_timestamp())
      from (
        select distinct on (id) * from calls
        where state = 'unknown' and effect <> 'none' and (server, tool) <> ('builtin', 'agent') order by id, position
      ) first order by position`,
  ],
};
