import type { Migration } from "./index.ts";

export const packages: Migration = {
  name: "020-packages",
  statements: [
    "alter table sessions add packages json",
    `create table package_installs (
      digest text primary key,
      tenant_id text not null references tenants on delete cascade,
      shared boolean not null,
      attempt text not null,
      state text not null,
      failure text,
      seen_at timestamptz not null default now()
    )`,
    "create index on package_installs (tenant_id)",
  ],
};
