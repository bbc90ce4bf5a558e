/** Pauses double from the first, so the attempts take about ten seconds, or two minutes when a call and its approval are at stake. */
export const RETRY = { firstMs: 500, longestMs: 60_000, attempts: 5, attemptsWithCalls: 9 };

/** How long running tools get to finish once they are interrupted or handed over. */
export const GRACE_MS = 3000;

export const pauseAfter = (attempts: number): number => Math.min(RETRY.longestMs, RETRY.firstMs * 2 ** (attempts - 1));
