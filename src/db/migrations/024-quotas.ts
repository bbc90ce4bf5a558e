import type { Migration } from "./index.ts";

/** The versions that a session's agent and its roster's members have. JSON operators would refuse a NUL. */
const versionsIn = (agent: string): string =>
  `array(select distinct hit[1] from regexp_matches(${agent}::text, '"version":"(skver_[0-9a-f]+)"', 'g') hit)`;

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
    `update sessions set skill_versions = ${versionsIn("agent")}
      where tenant_id in (select tenant_id from records where kind = 'skill') and strpos(agent::text, '"skver_') > 0`,
    // A trigger, since a gateway of the release before goes on making sessions during an upgrade.
    `create function pin_skill_versions() returns trigger language plpgsql as $$ begin
      new.skill_versions := ${versionsIn("new.agent")}; return new; end $$`,
    `create trigger pins_skills before insert on sessions for each row
      when (strpos(new.agent::text, '"skver_') > 0) execute function pin_skill_versions()`,
    "create index on sessions using gin (skill_versions) where skill_versions is not null",
  ],
};
