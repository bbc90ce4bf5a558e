import type { Migration } from "./index.ts";

export const threads: Migration = {
  name: "022-threads",
  statements: [
    `create table threads (
      session_id text not null references sessions on delete cascade,
      id text not null,
      position bigint generated always as identity,
      subagent text not null,
      agent json not null,
      tool_use_id text,
      step json,
      waits_for json,
      running_since timestamptz(3),
      active_ms bigint not null default 0,
      cost_nanos bigint not null default 0,
      input_tokens bigint not null default 0,
      output_tokens bigint not null default 0,
      cache_read_tokens bigint not null default 0,
      cache_write_5m_tokens bigint not null default 0,
      cache_write_1h_tokens bigint not null default 0,
      web_search_requests bigint not null default 0,
      web_fetch_requests bigint not null default 0,
      created_at timestamptz(3) not null default clock_timestamp(),
      updated_at timestamptz(3) not null default clock_timestamp(),
      archived_at timestamptz(3),
      primary key (session_id, id)
    )`,
    "create index on threads (session_id, position)",
    "create unique index on threads (session_id, tool_use_id) where tool_use_id is not null",
    `create table thread_exchanges (
      session_id text not null references sessions on delete cascade,
      thread_id text not null,
      position integer not null,
      exchange json not null,
      primary key (session_id, thread_id, position)
    )`,
    "alter table events add thread_id text",
    "create index on events (session_id, thread_id, seq) where thread_id is not null",
    "alter table calls add thread_id text",
  ],
};
