import type { Migration } from "./index.ts";

export const quotas: Migration = {
  name: "024-quotas",
  statements: [
    `create table storage_counts (
      tenant_id text primary key references tenants on delete cascade,
      version bigint not null,
      at_most bigint
    )`,
    `create table deleted_skill_versions (
      id text primary key,
      tenant_id text not null references tenants on delete cascade,
      name text not null
    )`,
    "create index on deleted_skill_versions (tenant_id)",
    "alter table sessions add skill_versions text[]",
    // JSON operators would refuse a NUL.
    `update sessions set skill_versions = array(
      select distinct found[1] from regexp_matches(agent::text, '"version":"(skver_[0-9a-f]+)"', 'g') found
    ) where tenant_id in (select tenant_id from records where kind = 'skill') and strpos(agent::text, '"skver_') > 0`,
    "create index on sessions using gin (skill_versions) where skill_versions is not null",
  ],
};
