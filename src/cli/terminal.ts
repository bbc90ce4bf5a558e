import { toCsv } from "../clients/csv.ts";

const MAX_CELL = 60;
/** What a terminal would obey, or what would reorder the text around it. */
const UNSAFE = /[^\P{Cc}\n\t]|[\p{Bidi_Control}\u2028\u2029]/gu;
const WIDE =
  /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Emoji_Presentation}\uff01-\uff60]/gu;

/** All that the server sends passes through this on its way to the terminal. Inside JSON, the result means the same. */
export function safe(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export const print = (text: string): void => console.log(safe(text));
export const tell = (text: string): void => console.error(safe(text));
export const printJson = (value: unknown): void => print(JSON.stringify(value, null, 2));

export interface Format {
  json?: true;
  csv?: true;
}

/** Prints one thing: whole as JSON, or else in a sentence. */
export function printOne({ json }: Format, value: unknown, sentence: string): void {
  if (json) printJson(value);
  else print(sentence);
}

/** Prints a list: whole as JSON or CSV, or else as a table of these columns. */
export function printList<Row extends object>(
  { json, csv }: Format,
  rows: Row[],
  columns: Record<string, (row: Row) => unknown>,
  empty: string,
): void {
  if (json) printJson(rows);
  else if (csv) process.stdout.write(toCsv(rows as Record<string, unknown>[]));
  else if (rows.length === 0) tell(empty);
  else
    console.log(
      table([Object.keys(columns), ...rows.map((row) => Object.values(columns).map((cell) => oneLine(cell(row))))]),
    );
}

function oneLine(value: unknown): string {
  const text = [
    ...safe(typeof value === "object" && value ? JSON.stringify(value) : String(value ?? "")).replace(/\s+/g, " "),
  ];
  return text.length > MAX_CELL ? `${text.slice(0, MAX_CELL - 1).join("")}…` : text.join("");
}

function table(lines: string[][]): string {
  const widthOf = (text: string): number => [...text.replace(WIDE, "xx").replace(/\p{M}/gu, "")].length;
  const widths = (lines[0] ?? []).map((_, column) =>
    lines.reduce((most, cells) => Math.max(most, widthOf(cells[column] ?? "")), 0),
  );
  return lines
    .map((cells) =>
      cells
        .map((text, column) => text + " ".repeat((widths[column] ?? 0) - widthOf(text)))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

export const shortTime = (time: string | null): string => time?.slice(0, 16).replace("T", " ") ?? "";
