import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { PGlite, type PGliteOptions, types } from "@electric-sql/pglite";
import { Kysely, PostgresDialect, type PostgresPool } from "kysely";
import { fromPglite, systemClock } from "pg-boss";
import { type Connection, SCHEMA } from "./database.ts";
import { lockFolder } from "./folder-lock.ts";
import { realNow } from "./real-time.ts";
import { paced, scrub } from "./scrub.ts";
import type { Tables } from "./tables/index.ts";

export const PGLITE_OPTIONS: PGliteOptions = {
  parsers: { [types.INT8]: Number },
  // That timer would tick for good, and spin once a test has set the date back.
  startParams: [...PGlite.defaultStartParams, "-c", "log_startup_progress_interval=0"],
};
/** Made by the build. The path holds from `src/` too. */
const EMPTY_DATABASE = new URL("../../dist/empty-database.tgz", import.meta.url);

export async function connectEmbedded(dataFolder: string): Promise<Connection> {
  await mkdir(dataFolder, { recursive: true, mode: 0o700 });
  const unlock = await lockFolder(dataFolder);
  const folder = join(dataFolder, "database");
  const pglite = await openFolder(folder).catch(async (error: unknown) => {
    await unlock();
    throw error;
  });
  const connection = await connectionTo(pglite, folder);
  return { ...connection, close: () => connection.close().then(unlock) };
}

/** Without a `folder`, the database is in memory. */
export async function connectionTo(pglite: PGlite, folder?: string): Promise<Connection> {
  await pglite.exec(`set search_path to ${SCHEMA}`);

  const borrow = takingTurns();
  const pool = {
    connect: async () => ({
      release: await borrow(),
      async query(text: string, values: unknown[]) {
        const { rows, affectedRows } = await pglite.query(text, values);
        // Kysely reads the row count only of a command that writes.
        return { rows, rowCount: affectedRows ?? 0, command: "UPDATE" };
      },
    }),
    end: () => pglite.close(),
  };
  const direct = fromPglite(pglite);

  return {
    queries: new Kysely<Tables>({ dialect: new PostgresDialect({ pool: pool as unknown as PostgresPool }) }),
    bossOptions: {
      backend: "pglite",
      // Its timers wait until this clock has caught up, which a date that a test has set back would never do.
      clock: { ...systemClock, now: realNow },
      // Schedules are not pg-boss jobs, and its own timer for them cannot bear a clock that goes back.
      schedule: false,
      db: {
        async executeSql(text, values) {
          const release = await borrow();
          return direct.executeSql(text, values).finally(release);
        },
      },
    },
    async subscribe(channel, deliver) {
      await pglite.listen(channel, deliver);
    },
    scrub: paced(async () => {
      if (!folder) return;
      const release = await borrow();
      await scrub(pglite, folder).finally(release);
    }),
    async close() {
      const release = await borrow();
      await pglite.close().finally(release);
    },
  };
}

/** A new database is made beside its place and moved in whole, so a kill during the first start leaves no wreck. */
async function openFolder(folder: string): Promise<PGlite> {
  if (!existsSync(folder)) {
    const draft = `${folder}.new`;
    await rm(draft, { recursive: true, force: true });
    const loadDataDir = new Blob([await readFile(EMPTY_DATABASE)]);
    await (await PGlite.create(draft, { loadDataDir })).close();
    await rename(draft, folder);
  }
  return PGlite.create(folder, PGLITE_OPTIONS);
}

/** Lends the one connection to one borrower at a time, in order. Resolves to the function that gives it back. */
function takingTurns(): () => Promise<() => void> {
  let last: Promise<void> = Promise.resolve();
  return () =>
    new Promise((lend) => {
      // PGlite answers without any I/O, so without this pause a busy loop of queries would starve every socket.
      last = last.then(() => new Promise((release) => setImmediate(() => lend(release))));
    });
}
