import { setTimeout as sleep } from "node:timers/promises";

/**
 * Polls until `condition` gives something truthy, and gives that. A throw ends the wait. The pauses grow, so that a long
 * wait leaves the processor to what it waits for.
 */
export async function until<T>(
  condition: () => T | Promise<T>,
  timeoutMs = 60_000,
): Promise<NonNullable<Exclude<T, false>>> {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = 25; ; pauseMs = Math.min(pauseMs * 1.3, 200)) {
    const value = await condition();
    if (value) return value as NonNullable<Exclude<T, false>>;
    if (Date.now() > deadline) throw new Error(`Still not true after ${timeoutMs} ms: ${condition}`);
    await sleep(pauseMs);
  }
}
