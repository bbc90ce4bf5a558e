// Finds out what stands between a URL and PostgreSQL, and leaves nothing behind on a connection that others may get.
import { randomInt } from "node:crypto";
import type pg from "pg";
import { type Address, lookAt } from "./look-at.ts";

/** With "transaction", each transaction may run in another of PostgreSQL's sessions, which other clients also use. */
export type Pooling = "none" | "session" | "transaction";

const ROUNDS = 8;
const PROBE_LOCKS = 7400_0100;

const backendOf = async (client: pg.Client): Promise<number> =>
  (await client.query("select pg_backend_pid() as pid")).rows[0].pid;

export function poolingAt(address: Address): Promise<Pooling> {
  return lookAt(address, async (one) => {
    // A pooler greets its client with a process id that it made up.
    if ((await backendOf(one)) === (one as pg.Client & { processID?: number }).processID) return "none";
    // In statement mode it refuses this, and says why.
    await one.query("begin");
    await one.query("commit");
    return lookAt(address, async (other) => ((await keepTheirSessions(one, other)) ? "session" : "transaction"));
  });
}

/** A pooler that lends the session it last got back gives both clients the same. One that rotates, or is busy, moves them. */
async function keepTheirSessions(one: pg.Client, other: pg.Client): Promise<boolean> {
  const [first, second] = [await backendOf(one), await backendOf(other)];
  if (first === second) return false;
  for (let round = 0; round < ROUNDS; round++) {
    for (const client of [one, one, other, other])
      if ((await backendOf(client)) !== (client === one ? first : second)) return false;
  }
  return true;
}

/** Names can differ, and a replica or a copy has the same contents. Only the very same database shares a lock. */
export function areOneDatabase(one: Address, other: Address): Promise<boolean> {
  const lock = `select pg_try_advisory_xact_lock(${PROBE_LOCKS}, ${randomInt(2 ** 31)}) as free`;
  return lookAt(other, (second) =>
    lookAt(one, async (first) => {
      await first.query(`begin; ${lock}`);
      const { rows } = await second.query(lock);
      await first.query("commit");
      return !rows[0].free;
    }),
  );
}
