import type { Migration } from "./index.ts";

/** `values` is an SQL array of what a row has that must begin with an allowed mark. */
const guard = (table: string, column: string, values: string): string =>
  `create trigger marked_${column} before insert or update of ${column} on ${table} for each row
    when (case when new.${column} is not null then not is_marked(${values}) end) execute function refuse_retired_secret()`;

const whole = (table: string, column: string): string => guard(table, column, `array[new.${column}]`);
const inJson = (table: string, column: string, key: string): string =>
  guard(table, column, `values_named(new.${column}::text, '${key}')`);

export const rotation: Migration = {
  name: "025-rotation",
  statements: [
    `alter table installation
      add retired text[] not null default '{}',
      add marks text[] not null default '{""}',
      add kept_keys text,
      add previous_secret text`,
    "alter table audit_records add mark text",
    // JSON operators would refuse a NUL.
    `create function values_named(document text, key text) returns text[] language sql immutable as $$
      select array(select found[1] from regexp_matches(document, '"' || key || '":"([A-Za-z0-9+/=]+)"', 'g') found) $$`,
    // A rotation takes this lock to change the marks, so it waits for every write that the old ones let through.
    `create function is_marked(sealed text[]) returns boolean language plpgsql as $$ begin
      if cardinality(sealed) = 0 then return true; end if;
      perform pg_advisory_xact_lock_shared(74000025);
      return not exists (select from tenantry.installation, unnest(sealed) value where not value ^@ any(marks));
    end $$`,
    `create function refuse_retired_secret() returns trigger language plpgsql as $$ begin
      raise 'The server''s secret has been rotated. Restart this process with the new TENANTRY_SECRET.'; end $$`,
    whole("tenants", "model_key"),
    whole("records", "secret"),
    whole("operator_records", "secret"),
    whole("erasures", "sealed_user"),
    inJson("tenants", "provider", "sealed"),
    inJson("sessions", "computed", "mcp"),
    `create trigger marked before insert or update on audit_records for each row
      when (not is_marked(array[coalesce(new.mark, '')])) execute function refuse_retired_secret()`,
  ],
};
