const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const RELATIVE = new Intl.RelativeTimeFormat(undefined, { numeric: "auto" });
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

export const dateTime = (time: string): string => DATE.format(new Date(time));

export function relative(time: string): string {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const [unit, size] =
    UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? (["second", Number.POSITIVE_INFINITY] as const);
  return RELATIVE.format(Math.round(seconds / size), unit);
}

/** Small sums keep enough digits to be told from nothing. */
export const usd = (amount: number): string =>
  amount.toLocaleString("en-US", {
    style: "currency",
    currency: "USD",
    maximumFractionDigits: amount > 0 && amount < 0.1 ? 4 : 2,
  });

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${Math.round(ms / 3_600_000)} h`;
}

export function bytes(size: number): string {
  if (size < 1024) return `${size} B`;
  return size < 2 ** 20 ? `${(size / 1024).toFixed(1)} KB` : `${(size / 2 ** 20).toFixed(1)} MB`;
}

/** Shows the characters that would hide or reorder text, since a person may be approving it. */
export const visible = (text: string): string =>
  text.replace(
    /[^\P{Cc}\n\t]|[\p{Bidi_Control}\u200b\u2060\ufeff\u{e0000}-\u{e007f}]/gu,
    (character) => `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase()}⟩`,
  );

export const shown = (value: unknown): string =>
  visible(typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? ""));

/** From a list as people type it. */
export const rolesIn = (text: string): string[] => [...new Set(text.split(/[\s,，]+/).filter(Boolean))];
