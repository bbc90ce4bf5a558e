import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";

type Run = (statement: string) => Promise<Record<string, string>[]>;

/** The tables, the job queue's too, in which any row holds one of the words. */
export async function tablesHolding(run: Run, ...words: string[]): Promise<string[]> {
  const tables = await run("select schemaname, tablename from pg_tables where schemaname like 'tenantry%' order by 2");
  const holding = [];
  for (const { schemaname, tablename } of tables) {
    const text = tablename === "blob_data" ? "encode(data, 'escape')" : "whole::text";
    const rows = await run(`select ${text} as text from ${schemaname}.${tablename} whole`);
    if (rows.some(({ text }) => words.some((word) => text.includes(word)))) holding.push(tablename);
  }
  return holding;
}

/** Starts again if a running server removes a folder in the middle of the walk. */
function entriesIn(folder: string) {
  try {
    return readdirSync(folder, { recursive: true, withFileTypes: true });
  } catch (error) {
    if (error.code === "ENOENT" && error.path !== folder) return entriesIn(folder);
    throw error;
  }
}

/** The files under a folder whose name or raw bytes hold one of the words. */
export function filesHolding(folder: string, ...words: string[]): string[] {
  const bytesOf = (file: string) => {
    try {
      return readFileSync(file);
    } catch (error) {
      // A running server may have removed it since.
      if (error.code === "ENOENT") return Buffer.alloc(0);
      throw error;
    }
  };
  return entriesIn(folder)
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((file) => [file, bytesOf(file)].some((content) => words.some((word) => content.includes(word))))
    .map((file) => relative(folder, file));
}
