import type { Migration } from "./index.ts";

export const calls: Migration = {
  name: "003-calls",
  statements: [
    `create table journal (
      session_id text not null references sessions on delete cascade,
      position bigint generated always as identity,
      step json not null,
      primary key (session_id, position)
    )`,
    `create table calls (
      session_id text not null references sessions on delete cascade,
      tool_use_id text not null,
      id text not null,
      position bigint generated always as identity,
      tenant_id text not null,
      turn_id uuid not null,
      requested_by text not null,
      subagent text,
      event_id text,
      server text not null,
      tool text not null,
      input json not null,
      original_input json,
      effect text not null,
      state text not null,
      result json,
      primary key (session_id, tool_use_id)
    )`,
    "create index on calls (session_id, turn_id)",
    "create index on calls (session_id) where state = 'unknown'",
  ],
};
