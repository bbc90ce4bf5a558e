// Puts an empty embedded database into the build. Unpacking one takes a quarter of the time of making one, which every
// first start and every test server would otherwise spend.
import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { PGlite } from "@electric-sql/pglite";

const { version } = JSON.parse(readFileSync("node_modules/@electric-sql/pglite/package.json", "utf8"));
const cached = `node_modules/.cache/empty-database-${version}.tgz`;

if (!existsSync(cached)) {
  const pglite = await PGlite.create();
  await pglite.exec("checkpoint");
  const archive = await pglite.dumpDataDir("gzip");
  await pglite.close();
  mkdirSync("node_modules/.cache", { recursive: true });
  writeFileSync(`${cached}.new`, await archive.bytes());
  renameSync(`${cached}.new`, cached);
}
copyFileSync(cached, "dist/empty-database.tgz");
