// Credentials that expire: kept while they last, and fetched once however many requests wait for them.
import { once } from "node:events";
import { Unsent } from "../failure.ts";
import type { Origin } from "./provider.ts";

const PATIENCE_MS = 30_000;
/** Credentials are renewed this long before they expire. */
const MARGIN_MS = 5 * 60_000;
/** For those that do not say when they expire. */
const UNDATED_MS = 60_000;

export interface Expiring<Value> {
  value: Value;
  expiresAt?: number | undefined;
}

type Renewed<Value> = (signal: AbortSignal) => Promise<{ value: Value; forget: (() => void) | undefined }>;

/** A failure is not kept. One waiter's `signal` does not stop the fetch for the others. */
export function renewed<Value>(
  origin: Origin,
  fetch: (signal: AbortSignal) => Promise<Expiring<Value>>,
): Renewed<Value> {
  let kept: { value: Value; until: number } | undefined;
  let fetching: Promise<Value> | undefined;
  const renew = async (): Promise<Value> => {
    const late = AbortSignal.timeout(PATIENCE_MS);
    const { value, expiresAt } = await unless(late, fetch(late)).catch((error: unknown) => {
      if (!late.aborted) throw error;
      throw new Unsent({
        message: `No credentials came within ${PATIENCE_MS / 1000} seconds. Check ${origin.nameOf("credentials")}.`,
      });
    });
    const now = Date.now();
    kept = { value, until: expiresAt ? expiresAt - Math.min(MARGIN_MS, (expiresAt - now) / 2) : now + UNDATED_MS };
    return value;
  };
  return async (signal) => {
    const known = kept;
    if (known && Date.now() < known.until)
      return { value: known.value, forget: () => (kept = kept === known ? undefined : kept) };
    fetching ??= renew().finally(() => (fetching = undefined));
    return { value: await unless(signal, fetching), forget: undefined };
  };
}

async function unless<Value>(signal: AbortSignal, work: Promise<Value>): Promise<Value> {
  const done = new AbortController();
  const stopped = signal.aborted ? Promise.resolve() : once(signal, "abort", { signal: done.signal });
  try {
    return await Promise.race([work, stopped.then(() => Promise.reject(signal.reason))]);
  } finally {
    done.abort();
  }
}

/** Calls the config's function. What that throws is for the operator alone, since it can describe the host. */
export async function supplied<Value>(
  { nameOf, contain = (work) => work(), threw }: Origin,
  supplier: () => unknown,
  expected: { what: string; read(given: unknown): Value | undefined },
): Promise<Value> {
  const given = await contain(async () => await supplier()).catch((error: unknown) => {
    threw?.(error);
    const detail = error instanceof Error ? error.message : "It threw something that is no Error.";
    throw new Unsent({ message: `The function at ${nameOf("credentials")} failed.`, detail });
  });
  const value = expected.read(given);
  if (value !== undefined) return value;
  throw new Unsent({ status: 401, message: `The function at ${nameOf("credentials")} must give ${expected.what}.` });
}
