import type { Migration } from "./index.ts";

export const inbox: Migration = {
  name: "018-inbox",
  statements: [
    "alter table approvals add closed_position bigint",
    "create sequence approvals_closed_seq owned by approvals.closed_position",
    `update approvals set closed_position = closed.position
      from (select id, row_number() over (order by closed_at, position) as position from approvals where status <> 'pending') closed
      where approvals.id = closed.id`,
    "select setval('approvals_closed_seq', max(closed_position)) from approvals",
    "create index on approvals (tenant_id, closed_position) where closed_position is not null",
    // An inbox across all tenants names none.
    "create index on approvals (closed_position) where closed_position is not null",
    "create index on approvals (position) where status = 'pending'",
    "create index on approvals (position)",

    // Triggers also see a cascade, an erasure, and a process of the release before during a rolling deploy.
    `create function number_closed() returns trigger language plpgsql set search_path from current as
      $$ begin new.closed_position := nextval('approvals_closed_seq'); return new; end $$`,
    `create trigger number_closed before update of status on approvals for each row
      when (old.status = 'pending' and new.status <> 'pending') execute function number_closed()`,

    // One notice for each role or user that a change concerns, as gate/inbox/changes.ts reads them.
    `create function tell_inbox(tenant text, kind text, names text[]) returns void language sql as $$
      select pg_notify('tenantry', concat_ws(' ', 'inboxes', tenant, encode(sha256(convert_to(kind || ' ' || name, 'UTF8')), 'hex')))
      from unnest(names) name where name is not null $$`,
    `create function approval_changed() returns trigger language plpgsql set search_path from current as $$
      declare tenant text := coalesce(new.tenant_id, old.tenant_id);
      begin
        perform tell_inbox(tenant, 'role', old.roles || old.role || new.roles || new.role);
        if old.role is null or old.roles is not distinct from new.roles or tg_op = 'DELETE' then
          perform tell_inbox(tenant, 'user', array[coalesce(new.owner, old.owner)]);
        end if;
        return null;
      end $$`,
    `create trigger approval_changed after insert or update or delete on approvals
      for each row execute function approval_changed()`,
    `create function handoff_changed() returns trigger language plpgsql set search_path from current as $$
      begin
        perform tell_inbox(coalesce(new.tenant_id, old.tenant_id), 'role', array[old.role, new.role]);
        return null;
      end $$`,
    `create trigger handoff_changed after insert or update or delete on handoffs
      for each row execute function handoff_changed()`,
  ],
};
