import { setTimeout as sleep } from "node:timers/promises";

/** Polls until `condition` gives something truthy, and gives that. A throw ends the wait. */
export async function until<T>(
  condition: () => T | Promise<T>,
  timeoutMs = 60_000,
): Promise<NonNullable<Exclude<T, false>>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await condition();
    if (value) return value as NonNullable<Exclude<T, false>>;
    if (Date.now() > deadline) throw new Error(`Still not true after ${timeoutMs} ms: ${condition}`);
    await sleep(25);
  }
}
