import { setTimeout as sleep } from "node:timers/promises";
import { type RawBuilder, sql } from "kysely";
import { secretCipher, tryOpen } from "../cipher.ts";
import type { Queries } from "../database.ts";
import type { Secrets } from "../secret.ts";

const BATCH = 200;
const BUSY_MS = 250;

interface SealedColumn {
  table: string;
  column: string;
  /** The column that says whom it was sealed for. */
  owner: string;
  /** If the column is JSON, the name of the values in it that are sealed. */
  key?: string;
  /** True of a row that must not change yet. */
  busy?: RawBuilder<boolean>;
}

/** A worker that refreshes an OAuth token stores the new one only if the column is as it read it. */
const refreshing = sql<boolean>`coalesce(claimed_until > now(), false)`;

/** All that `secretCipher` has sealed. A migration gives each a trigger, as 025 does. */
export const SEALED_COLUMNS: readonly SealedColumn[] = [
  { table: "tenants", column: "model_key", owner: "id" },
  { table: "tenants", column: "provider", owner: "id", key: "sealed" },
  { table: "records", column: "secret", owner: "tenant_id", busy: refreshing },
  { table: "operator_records", column: "secret", owner: "tenant_id" },
  { table: "erasures", column: "sealed_user", owner: "tenant_id" },
  { table: "sessions", column: "computed", owner: "tenant_id", key: "mcp" },
];

export interface Reencrypted {
  rows: number;
  /** Rows that no secret opens. They are left as they are. */
  unreadable: string[];
}

/** Encrypts with the current secret whatever is stored under another. Servers may keep running. */
export async function reencrypt(queries: Queries, secrets: Secrets): Promise<Reencrypted> {
  const done: Reencrypted = { rows: 0, unreadable: [] };
  for (const place of SEALED_COLUMNS) {
    for (let after: string | undefined = ""; after !== undefined; )
      after = await reencryptBatch(queries, secrets, place, after, done);
  }
  return done;
}

/** Gives the id to go on after, or undefined at the end. */
async function reencryptBatch(
  queries: Queries,
  secrets: Secrets,
  { table, column, owner, key, busy = sql`false` }: SealedColumn,
  after: string,
  done: Reencrypted,
): Promise<string | undefined> {
  const [from, text] = [sql.id(table), sql`${sql.id(column)}::text`];
  const values = key ? sql`values_named(${text}, ${key})` : sql`array[${text}]`;
  const { rows } = await sql<{ id: string; owner: string; text: string; sealed: string[] }>`
    select id, ${sql.id(owner)} as owner, ${text} as text, ${values} as sealed from ${from}
    where id > ${after} and ${sql.id(column)} is not null
      and exists (select from unnest(${values}) value where not value ^@ ${secrets.mark})
    order by id limit ${sql.lit(BATCH)}`.execute(queries);
  const cipher = secretCipher(secrets);
  let reached = after;
  for (const row of rows) {
    const opened = row.sealed.map((sealed) => tryOpen(cipher, row.owner, sealed));
    if (opened.includes(undefined)) done.unreadable.push(`${table}.${column} of ${row.id}`);
    else {
      const renewed = row.sealed.reduce(
        (all, sealed, index) => all.replace(sealed, cipher.seal(row.owner, opened[index] as string)),
        row.text,
      );
      const { numAffectedRows } = await sql`
        update ${from} set ${sql.id(column)} = ${renewed}::text::${sql.raw(key ? "json" : "text")}
        where id = ${row.id} and ${text} = ${row.text} and not ${busy}`.execute(queries);
      if (!numAffectedRows) return sleep(BUSY_MS, reached);
      done.rows++;
    }
    reached = row.id;
  }
  return rows.length === BATCH ? reached : undefined;
}
