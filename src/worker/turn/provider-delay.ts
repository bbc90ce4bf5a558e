import type { ProviderFailure } from "../../egress/failure.ts";
import type { Delay } from "../../sessions/state/change.ts";
import { errorOf } from "../model/step-events.ts";

/** The CLI sits out a shorter wait by itself. It gives up on one of over a minute. */
const SHORT_MS = 10_000;
/** A wait of no more than this never costs a turn its process. */
export const KEEPS_PROCESS_MS = 60_000;
const MAX_MS = 60 * 60_000;
const MAX_IN_A_ROW = 6;

/**
 * What to do about a failure's `retry-after`, after `delays` such waits with no step between them. Undefined leaves it to
 * the CLI, and a string is why the turn ends.
 */
export function providerDelay(failure: ProviderFailure, delays: number): Delay | string | undefined {
  const { retryAfterMs: ms = 0, message } = failure;
  if (ms <= SHORT_MS) return undefined;
  const asks = `${message} It asks for a wait of ${Math.ceil(ms / 1000)} seconds`;
  if (ms > MAX_MS) return `${asks}, and a turn waits an hour at most. Send the message again after that.`;
  if (delays >= MAX_IN_A_ROW) return `${asks}, after ${delays} such waits in a row. Send the message again later.`;
  return { ms, counts: "delays", error: errorOf({ ...failure, message: `${asks}. The turn goes on after that.` }) };
}
