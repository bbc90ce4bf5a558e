import type { PostgresPool } from "kysely";
import type pg from "pg";

/** Statements whose text varies without end must not fill every connection's memory. */
const MAX_STATEMENTS = 400;
const MAX_CHARS = 6000;

/** Has each connection parse a statement only once, which is most of what PostgreSQL spends on these short ones. */
export function preparing(pool: pg.Pool): PostgresPool {
  const names = new Map<string, string>();
  const wrapped = new WeakMap<pg.PoolClient, object>();
  let count = 0;
  const nameOf = (text: string, values: unknown[]): string | undefined => {
    if (values.length > 0 && text.length <= MAX_CHARS && !names.has(text) && names.size < MAX_STATEMENTS)
      names.set(text, `s${count++}`);
    return names.get(text);
  };
  const wrap = (client: pg.PoolClient): object => ({
    release: () => client.release(),
    query: (text: string, values: unknown[]) =>
      client.query({ text, values, name: nameOf(text, values) }).catch((error: pg.DatabaseError) => {
        // A newer server has added a column, which a prepared "select *" cannot take. Under new names, all are parsed afresh.
        if (error.routine === "RevalidateCachedQuery") names.clear();
        throw error;
      }),
  });
  return {
    async connect() {
      const client = await pool.connect();
      if (!wrapped.has(client)) wrapped.set(client, wrap(client));
      return wrapped.get(client);
    },
    end: () => pool.end(),
  } as PostgresPool;
}
