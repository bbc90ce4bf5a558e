import type { Migration } from "./index.ts";

export const notices: Migration = {
  name: "017-notices",
  statements: [
    "create table operator_records (like records including defaults including identity, primary key (id))",
    "alter table outbox add owner text",
    `create table sent_notices (
      channel text not null,
      approval_id text not null,
      recipient text not null,
      tenant_id text not null references tenants on delete cascade,
      state text not null,
      notice_id text,
      message json,
      at timestamptz(3) not null default clock_timestamp(),
      primary key (channel, approval_id, recipient)
    )`,
    "create index on sent_notices (tenant_id, channel, recipient, at)",
  ],
};
