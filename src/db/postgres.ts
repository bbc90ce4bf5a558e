import { setTimeout as sleep } from "node:timers/promises";
import { CompiledQuery, Kysely, PostgresDialect } from "kysely";
import pg from "pg";
import { type Connection, SCHEMA } from "./database.ts";
import { preparing } from "./prepared.ts";
import type { Tables } from "./tables/index.ts";

const POOL_SIZE = 10;
const RECONNECT_MS = 500;
const CONNECT_TIMEOUT_MS = 10_000;
/** A frozen process must not keep a session's row locked against the worker that takes over. */
const IDLE_TRANSACTION_MS = 10_000;

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

export function connectPostgres(url: string, report: (error: Error) => void): Connection {
  const options = {
    connectionString: url,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
  };
  const pool = new pg.Pool({
    ...options,
    types,
    max: POOL_SIZE,
    idle_in_transaction_session_timeout: IDLE_TRANSACTION_MS,
  });
  pool.on("error", report);
  // A connection that breaks while lent out fails its next query. Unheard, its event would end the process.
  pool.on("connect", (client) => client.on("error", () => {}));
  const queries = new Kysely<Tables>({
    dialect: new PostgresDialect({
      pool: preparing(pool),
      onCreateConnection: async (connection) => {
        await connection.executeQuery(CompiledQuery.raw(`set search_path to ${SCHEMA}`));
      },
    }),
  });

  let closed = false;
  let listener: pg.Client | undefined;

  const subscribe: Connection["subscribe"] = async (channel, deliver, missed) => {
    const listen = async (): Promise<void> => {
      const client = new pg.Client(options);
      listener = client;
      client.on("error", report).on("notification", ({ payload }) => deliver(payload ?? ""));
      await client.connect();
      await client.query(`listen ${channel}`);
      client.once("end", () => void listenAgain());
    };
    const listenAgain = async (): Promise<void> => {
      for (await sleep(RECONNECT_MS); !closed; await sleep(RECONNECT_MS)) {
        try {
          await listen();
          return missed();
        } catch (error) {
          report(error as Error);
        }
      }
    };
    await listen();
  };

  return {
    queries,
    bossOptions: { connectionString: url, max: 3, connectionTimeoutMillis: CONNECT_TIMEOUT_MS },
    subscribe,
    async close() {
      closed = true;
      await Promise.all([listener?.end(), queries.destroy()]);
    },
  };
}
