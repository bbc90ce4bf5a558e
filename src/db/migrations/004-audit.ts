import type { Migration } from "./index.ts";

export const audit: Migration = {
  name: "004-audit",
  statements: [
    "create table installation (secret_check text not null, only_row boolean primary key default true check (only_row))",
    "create table audit_heads (chain bigint primary key, seq bigint not null, hash text not null)",
    `create table audit_records (
      chain bigint not null,
      position bigint not null,
      tenant_id text not null,
      at timestamptz(3) not null,
      action text not null,
      actor text not null,
      session_id text,
      tool text,
      body text not null,
      hash text not null,
      primary key (chain, position)
    )`,
    "create index on audit_records (chain, session_id, position)",
    "create index on audit_records (chain, action, position)",
    `create function refuse_change() returns trigger language plpgsql as
      $$ begin raise 'The audit log is append-only.'; end $$`,
    `create trigger append_only before update or delete or truncate on audit_records
      for each statement execute function refuse_change()`,
  ],
};
