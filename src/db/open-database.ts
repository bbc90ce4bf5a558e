import { PgBoss } from "pg-boss";
import type { Connection, Database } from "./database.ts";
import { migrate } from "./migrate.ts";
import { startListening } from "./notices.ts";
import { connectPostgres } from "./postgres.ts";

export interface DatabaseOptions {
  /** PostgreSQL's URL. Without one, the embedded database in `dataFolder` is used. */
  url: string | undefined;
  /** The same database, past any pooler. */
  directUrl?: string | undefined;
  dataFolder: string;
  /** Told of faults that no caller is waiting on, such as a dropped idle connection. */
  report: (error: Error) => void;
}

export const JOBS_SCHEMA = "tenantry_jobs";

/** How soon a missed heartbeat is noticed. pg-boss's default of a minute would dominate the time to take over. */
const MONITOR_SECONDS = 2;

/** Connects, migrates and starts the job engine. */
export async function openDatabase(options: DatabaseOptions): Promise<Database> {
  return startDatabase(await connect(options), { embedded: !options.url, report: options.report });
}

export async function startDatabase(
  connection: Connection,
  { embedded, report }: { embedded: boolean; report: DatabaseOptions["report"] },
): Promise<Database> {
  const { queries, scrub = async (): Promise<void> => {} } = connection;
  const boss = new PgBoss({
    ...connection.bossOptions,
    schema: JOBS_SCHEMA,
    // The embedded database has one worker, whose death the next start sees at once.
    ...(!embedded && { superviseIntervalSeconds: MONITOR_SECONDS, monitorIntervalSeconds: MONITOR_SECONDS }),
  });
  boss.on("error", report);
  const close = async (): Promise<void> => {
    await boss.stop();
    await connection.close();
  };
  try {
    await migrate(queries);
    const listen = await startListening(connection);
    await boss.start();
    return {
      embedded,
      queries,
      boss,
      listen,
      transaction: (work) => queries.transaction().execute(work),
      scrub,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

export function connect({ url, dataFolder, report }: DatabaseOptions): Promise<Connection> {
  return url ? reachPostgres(url, report) : openEmbedded(dataFolder);
}

async function openEmbedded(dataFolder: string): Promise<Connection> {
  const { connectEmbedded } = await import("./embedded.ts");
  return connectEmbedded(dataFolder);
}

async function reachPostgres(url: string, report: (error: Error) => void): Promise<Connection> {
  const connection = connectPostgres(url, report);
  try {
    await connection.queries.connection().execute(async () => {});
    return connection;
  } catch (cause) {
    await connection.close();
    const { message, code } = cause as NodeJS.ErrnoException;
    throw new Error(
      `Cannot connect to PostgreSQL: ${message || code}. Check TENANTRY_DATABASE_URL and that the server is up.`,
      { cause },
    );
  }
}
