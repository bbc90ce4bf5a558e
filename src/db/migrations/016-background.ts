import type { Migration } from "./index.ts";

export const background: Migration = {
  name: "016-background",
  statements: [
    `alter table sessions add background json, add unheard json, add handed_off boolean not null default false,
      add async_tools boolean not null default false, add chat_key text, add client_tools json`,
    "create unique index on sessions (chat_key) where chat_key is not null",
    "alter table calls add background json",
    `create table handoffs (
      session_id text primary key references sessions on delete cascade,
      position bigint generated always as identity,
      tenant_id text not null,
      role text not null,
      asked_by text,
      reason json,
      taken_by text,
      name text,
      created_at timestamptz(3) not null default clock_timestamp(),
      taken_at timestamptz(3)
    )`,
    "create index on handoffs (tenant_id, position)",
  ],
};
