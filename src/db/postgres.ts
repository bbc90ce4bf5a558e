import { setTimeout as sleep } from "node:timers/promises";
import { CompiledQuery, Kysely, PostgresDialect } from "kysely";
import pg from "pg";
import { clientOptions } from "./connecting/client-options.ts";
import type { Route } from "./connecting/route.ts";
import { stateless } from "./connecting/stateless.ts";
import { type Connection, SCHEMA } from "./database.ts";
import { preparing } from "./prepared.ts";
import type { Tables } from "./tables/index.ts";

const POOL_SIZE = 10;
const RECONNECT_MS = 500;
/** A frozen process must not keep a session's row locked against the worker that takes over. */
const IDLE_TRANSACTION_MS = 10_000;

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

/** A URL can give a timeout of its own, which these must not undo. */
function settingsFor(url: string): string[] {
  const idle = /[?&]idle_in_transaction_session_timeout=(\d+)/.exec(url)?.[1] ?? IDLE_TRANSACTION_MS;
  return [`search_path to ${SCHEMA}`, `idle_in_transaction_session_timeout to ${idle}`];
}

export function connectPostgres(
  url: string,
  report: (error: Error) => void,
  { pooling = "none", directUrl = url }: Partial<Omit<Route, "url">> = {},
): Connection {
  const shared = pooling === "transaction";
  const pool = new pg.Pool({ ...clientOptions(url), types, max: POOL_SIZE, pipeline: shared });
  pool.on("error", report);
  // A connection that breaks while lent out fails its next query. Unheard, its event would end the process.
  pool.on("connect", (client) => client.on("error", () => {}));
  const settings = settingsFor(url);
  const setUp = CompiledQuery.raw(settings.map((setting) => `set ${setting}`).join("; "));
  const queries = new Kysely<Tables>({
    dialect: new PostgresDialect(
      shared
        ? { pool: stateless(pool, settings) }
        : {
            pool: preparing(pool),
            onCreateConnection: async (connection) => void (await connection.executeQuery(setUp)),
          },
    ),
  });

  let closed = false;
  let listener: pg.Client | undefined;

  const subscribe: Connection["subscribe"] = async (channel, deliver, missed) => {
    const listen = async (): Promise<void> => {
      const client = new pg.Client(clientOptions(directUrl));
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
    bossOptions: { ...(clientOptions(url) as Connection["bossOptions"]), max: 3 },
    subscribe,
    async close() {
      closed = true;
      await Promise.all([listener?.end(), queries.destroy()]);
    },
  };
}
