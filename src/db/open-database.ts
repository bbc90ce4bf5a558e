import { PgBoss } from "pg-boss";
import { checkRights } from "./connecting/rights.ts";
import { findRoute, type Route } from "./connecting/route.ts";
import { type Connection, type Database, SCHEMA } from "./database.ts";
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
export const SCHEMAS = [SCHEMA, JOBS_SCHEMA];

/** How soon a missed heartbeat is noticed. pg-boss's default of a minute would dominate the time to take over. */
const MONITOR_SECONDS = 2;

/** Connects, migrates and starts the job engine. */
export async function openDatabase({ url, directUrl, dataFolder, report }: DatabaseOptions): Promise<Database> {
  const connection = await (url ? reachPostgres(await findRoute(url, directUrl), report) : openEmbedded(dataFolder));
  return startDatabase(connection, { embedded: !url, report });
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

/** Connects and does no more. Each connection is a session of its own, so it goes past any pooler in transaction mode. */
export async function connect({ url, directUrl, dataFolder, report }: DatabaseOptions): Promise<Connection> {
  return url ? connectPostgres((await findRoute(url, directUrl)).directUrl, report) : openEmbedded(dataFolder);
}

async function openEmbedded(dataFolder: string): Promise<Connection> {
  const { connectEmbedded } = await import("./embedded.ts");
  return connectEmbedded(dataFolder);
}

/** Connects as a server does, or says why a server could not. Changes nothing. */
export async function reachPostgres(route: Route, report: DatabaseOptions["report"]): Promise<Connection> {
  const connection = connectPostgres(route.url, report, route);
  try {
    const { mayCreate } = await checkRights(connection.queries, SCHEMAS);
    // pg-boss's `create schema if not exists` needs that right even where the schema exists.
    return { ...connection, bossOptions: { ...connection.bossOptions, createSchema: mayCreate } };
  } catch (error) {
    await connection.close();
    throw error;
  }
}
