export const PER_MINUTE = 600;
export const MAX_CALLERS = 10_000;

/** Makes the function that counts a request in this process. It gives the seconds to wait if that is one too many. */
export function minuteCounter(): (caller: string, now: number) => number | undefined {
  const counts = new Map<string, number>();
  let until = 0;
  return (caller, now) => {
    if (now >= until) {
      counts.clear();
      until = now + 60_000;
    }
    // Beyond that many, the rest share one count.
    const key = counts.has(caller) || counts.size < MAX_CALLERS ? caller : "";
    const count = (counts.get(key) ?? 0) + 1;
    counts.set(key, count);
    return count > PER_MINUTE ? Math.ceil((until - now) / 1000) : undefined;
  };
}
