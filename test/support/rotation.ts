import { secretCipher, tryOpen } from "../../src/db/cipher.ts";
import { markOf } from "../../src/db/secret.ts";
import { query } from "./database.ts";

/** The secret that test servers have unless they are given another. */
export const OLD = "test-secret-0123456789abcdef0123456789";
export const NEW = "next-secret-0123456789abcdef0123456789";

/** The columns, in any table, that hold something which the secret opens for one of these owners. */
export async function columnsOpenedBy(databaseUrl: string, secret: string, owners: string[]): Promise<string[]> {
  const tables = await query(databaseUrl, "select schemaname, tablename from pg_tables where schemaname ^@ 'tenantry'");
  const all = tables.map(
    ({ schemaname, tablename }) =>
      `select '${tablename}' as name, row_to_json(whole)::text as text from ${schemaname}.${tablename} whole`,
  );
  const opens = (sealed: string) => owners.some((owner) => tryOpen(secretCipher(secret), owner, sealed) !== undefined);
  const found = new Set<string>();
  for (const { name, text } of await query(databaseUrl, all.join(" union all "))) {
    for (const [column, value] of Object.entries(JSON.parse(text))) {
      const candidates = JSON.stringify(value).match(/[\w+/=]{40,}/g) ?? [];
      if (candidates.some((sealed) => opens(sealed) || opens(sealed.slice(markOf(secret).length))))
        found.add(`${name}.${column}`);
    }
  }
  return [...found].sort();
}
