import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { notify } from "../src/db/notices.ts";
import { openDatabase } from "../src/db/open-database.ts";
import { filesHolding } from "./support/everything-stored.ts";
import { defer, freshDataFolder } from "./support/index.ts";

test("the embedded database's rows, indexes, statistics, notices, logs and orphans keep nothing deleted", async () => {
  const dataFolder = freshDataFolder();
  const open = () => openDatabase({ url: undefined, dataFolder, report: console.error });
  const db = await open();
  const run = (statement: string) => sql.raw(statement).execute(db.queries);
  const fill = (name: string) =>
    run(`insert into blob_data select '${name}' || n,
      (select string_agg(md5(n || ' ' || m), '') || '${name}' from generate_series(1, 300) m)::bytea
      from generate_series(1, 20) n`);
  await fill("kept");
  // Old log files come back under new names, with what they held.
  for (const name of ["zq7a", "zq7b", "zq7c"]) {
    await fill(name);
    await run("select pg_switch_wal()");
  }
  await run("analyze blob_data");
  for (let n = 0; n < 25; n++) await notify(db.queries, "topic", "zq7".repeat(2500));
  await run("delete from blob_data where key like 'zq7%'");
  await run("checkpoint");
  const base = join(dataFolder, "database/base");
  const { rows } = await run("select oid from pg_database where datname = current_database()");
  writeFileSync(join(base, String(rows[0].oid), "999999"), "zq7");
  const places = new Set(filesHolding(dataFolder, "zq7").map((file) => file.split("/")[1]));
  expect([...places].sort()).toEqual(["base", "pg_notify", "pg_wal"]);

  await db.scrub();
  expect(filesHolding(dataFolder, "zq7")).toEqual([]);
  await fill("later");
  await db.close();
  expect(filesHolding(dataFolder, "zq7")).toEqual([]);
  const reopened = await open();
  defer(reopened.close);
  expect(await reopened.queries.selectFrom("blob_data").select("key").execute()).toHaveLength(40);
});
