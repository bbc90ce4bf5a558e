const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Whole milliseconds, or undefined if the text is not a duration. */
export function parseDuration(text: string): number | undefined {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)$/.exec(text.trim().toLowerCase()) ?? [];
  const unitMs = UNIT_MS[unit];
  return unitMs === undefined ? undefined : Math.round(Number(amount) * unitMs);
}

/** In the largest unit that it is a whole number of. One day reads better as "24h". */
export function formatDuration(ms: number): string {
  const fitting = Object.entries(UNIT_MS).filter(([unit, size]) => ms % size === 0 && !(unit === "d" && ms === size));
  const [unit, size] = fitting.at(-1) as [string, number];
  return `${ms / size}${unit}`;
}

/** "1M" is a minute, and whoever writes it for a span of history means a month. */
export const readsAsMonths = (text: string): boolean => /[\d\s]M\s*$/.test(text);

/** A day in UTC or a time with its zone, or undefined if the text is neither. */
export function parseTime(text: string): Date | undefined {
  const parsed = /^\d{4}-\d\d-\d\d(T.+(Z|[+-]\d\d:\d\d))?$/i.test(text) ? new Date(text) : undefined;
  // A day that the month does not have would roll over into the next.
  return parsed?.toJSON() && new Date(text.slice(0, 10)).toJSON().startsWith(text.slice(0, 10)) ? parsed : undefined;
}
