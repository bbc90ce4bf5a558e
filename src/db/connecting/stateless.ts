import type { PostgresPool } from "kysely";
import type pg from "pg";

/**
 * For a pooler in transaction mode: nothing outlasts a transaction. So no statement has a name, and each transaction
 * makes its `settings` afresh. The pool must be in pipeline mode, where the three parts of a lone statement take one round trip.
 */
export function stateless(pool: pg.Pool, settings: readonly string[]): PostgresPool {
  const local = settings.map((setting) => `set local ${setting}`).join("; ");
  return {
    async connect() {
      const client = await pool.connect();
      let open = false;
      return {
        release: (discard?: boolean) => client.release(discard),
        async query(text: string, values: unknown[]) {
          if (open) {
            open = text !== "commit" && text !== "rollback";
            return client.query(text, values);
          }
          // Kysely rolls back after a commit that failed.
          if (text === "rollback") return client.query(text);
          if (/^(begin|start transaction)\b/.test(text)) {
            open = true;
            return client.query(`${text}; ${local}`);
          }
          const parts = [client.query(`begin; ${local}`), client.query(text, values), client.query("commit")];
          // After a failure the commit rolls back, and the connection is not free before that.
          await Promise.allSettled(parts);
          return (await Promise.all(parts))[1];
        },
      };
    },
    end: () => pool.end(),
  } as unknown as PostgresPool;
}
