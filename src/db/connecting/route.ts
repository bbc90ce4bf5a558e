import { areOneDatabase, type Pooling, poolingAt } from "./pooling.ts";

/** How to reach one database. */
export interface Route {
  url: string;
  pooling: Pooling;
  /** For what needs a session of its own: LISTEN, and a backup's lock. */
  directUrl: string;
}

const POOLED = "TENANTRY_DATABASE_URL";
const DIRECT = "TENANTRY_DATABASE_DIRECT_URL";

/** Tries both URLs, and refuses a pair on which notices would be lost without a sign. */
export async function findRoute(url: string, directUrl: string | undefined): Promise<Route> {
  const pooled = { url, name: POOLED };
  const pooling = await poolingAt(pooled);
  if (directUrl === undefined) {
    if (pooling !== "transaction") return { url, pooling, directUrl: url };
    throw new Error(
      `${POOLED} names a pooler in transaction mode, which cannot carry LISTEN or a backup's lock. ` +
        `Keep it, and also set ${DIRECT} to the same database, past the pooler. Each process opens one connection there.`,
    );
  }
  const direct = { url: directUrl, name: DIRECT };
  if ((await poolingAt(direct)) === "transaction")
    throw new Error(
      `${DIRECT} names a pooler in transaction mode. Point it at PostgreSQL itself, or at a pool in session mode.`,
    );
  if (!(await areOneDatabase(pooled, direct)))
    throw new Error(
      `${DIRECT} names another database than ${POOLED}. Point both at the same database, and neither at a replica.`,
    );
  // Some poolers keep a client on one session only while they can. Whoever gives a direct URL is safe behind those too.
  return { url, pooling: pooling === "none" ? "none" : "transaction", directUrl };
}
