import { sql } from "kysely";
import { expect, test } from "vitest";
import { MIGRATIONS } from "../../src/db/migrations/index.ts";
import { openDatabase } from "../../src/db/open-database.ts";
import { defer, freePort, freshDatabase, tempDir } from "../support/index.ts";

async function open(url) {
  const db = await openDatabase({ url, dataFolder: tempDir(), report: () => {} });
  defer(db.close);
  return db;
}

test("servers that start at once on an empty database apply each migration once", async () => {
  const url = await freshDatabase();
  const [db] = await Promise.all([open(url), open(url), open(url)]);
  const { rows } = await sql`select name from migrations order by name`.execute(db.queries);
  expect(rows).toEqual(MIGRATIONS.map(({ name }) => ({ name })));
});

test("a database that a newer release has migrated is refused", async () => {
  const url = await freshDatabase();
  await sql`insert into migrations values ('999-future', now())`.execute((await open(url)).queries);
  await expect(open(url)).rejects.toThrow(/newer Tenantry.*999-future/);
});

test("a database that cannot be reached is named by its variable, without the password", async () => {
  const error = await open(`postgres://ann:hunter2@127.0.0.1:${await freePort()}/db`).catch((thrown) => thrown);
  expect(error.message).toContain("TENANTRY_DATABASE_URL");
  expect(error.message).not.toContain("hunter2");
});
