// Puts an empty embedded database into the build, with its migrations applied. Unpacking one takes a fraction of the time of
// making one, which every first start and every test server would otherwise spend.
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { MIGRATIONS } from "../dist/db/migrations/index.js";

const versions = ["@electric-sql/pglite", "pg-boss"].map(
  (name) => JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8")).version,
);
const key = createHash("sha256")
  .update(JSON.stringify([versions, MIGRATIONS]))
  .digest("hex")
  .slice(0, 16);
const cached = `node_modules/.cache/empty-database-${key}.tgz`;

if (!existsSync(cached)) {
  const { PGlite } = await import("@electric-sql/pglite");
  const { connectionTo, PGLITE_OPTIONS } = await import("../dist/db/embedded.js");
  const { startDatabase } = await import("../dist/db/open-database.js");
  const pglite = await PGlite.create(PGLITE_OPTIONS);
  const db = await startDatabase(await connectionTo(pglite), { embedded: true, report: console.error });
  await db.boss.stop();
  await pglite.exec("checkpoint");
  const archive = await pglite.dumpDataDir("gzip");
  await db.close();
  mkdirSync("node_modules/.cache", { recursive: true });
  writeFileSync(`${cached}.new`, await archive.bytes());
  renameSync(`${cached}.new`, cached);
}
copyFileSync(cached, "dist/empty-database.tgz");
