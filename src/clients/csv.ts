/** What a spreadsheet takes for a formula, also after it has dropped quotes and spaces. */
const FORMULA = String.raw`(?:"|[^\S\t\r\n])*[=+\-@＝＋－＠]`;
const STARTS_FORMULA = new RegExp(`^${FORMULA}`);
/** A spreadsheet that splits at ";" or a tab does not see a cell's quotes, and so begins another cell at each of these. */
const BEFORE_FORMULA = new RegExp(String.raw`(?<=[;\t\n])(?=${FORMULA})`, "g");
/** Without one of these after it, a formula can call no function and reach no program or file. */
const LAST_CALL = /[(|!#（｜！＃][^(|!#（｜！＃]*$/;
/** A terminal would obey these, and a spreadsheet drop them. */
const CONTROL = /[^\P{Cc}\r\n\t]|\r(?!\n)/gu;

const MONTH =
  "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?";
/** What a spreadsheet may turn into a number, a date, a time or a truth value. */
const CONVERTED = new RegExp(
  String.raw`^(?:(?=.*\p{Nd})(?:[\p{Nd}\p{Sc}\s.,'’:/%()+-]|(?<=[\d.])e(?=[+-]?\d)|${MONTH}|[ap]m\s*$)+|\s*(?:true|false)\s*)$`,
  "isu",
);
/** Longer text is never converted, and is not worth the search. */
const MAX_CONVERTED_CHARS = 1000;
/** A day, and a short number with no spare zero, are shown as they were written. Amounts come as such text, and must add up. */
const SURVIVES = /^(?:\d{4}-\d\d-\d\d|(?=.{1,11}$)(?:0|[1-9]\d*)(?:\.\d*[1-9])?)$/;

/** CSV that is safe to open in a spreadsheet. The byte-order mark is what makes Excel read it as UTF-8. */
export function toCsv(rows: readonly Record<string, unknown>[]): string {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  return `\ufeff${lines.map((cells) => `${disarm(cells.map(cell).join(","))}\r\n`).join("")}`;
}

/**
 * Puts a zero-width space, which no spreadsheet trims, before what could do harm in a row that is split at the wrong places.
 * It takes the whole row, since such a formula runs on into the next cells.
 */
function disarm(row: string): string {
  const disarmLine = (line: string): string => {
    const end = Math.max(0, line.search(LAST_CALL));
    return line.slice(0, end).replace(BEFORE_FORMULA, "\u200b") + line.slice(end);
  };
  return row
    .split(/(?=\n)/)
    .map(disarmLine)
    .join("");
}

function cell(value: unknown): string {
  if (typeof value === "number") return String(value);
  const text = (typeof value === "string" ? value : value === null ? "" : (JSON.stringify(value) ?? "")).replace(
    CONTROL,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  const marked = STARTS_FORMULA.test(text) || (typeof value === "string" && wouldChange(text));
  return `"${marked ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function wouldChange(text: string): boolean {
  return text.length <= MAX_CONVERTED_CHARS && !SURVIVES.test(text) && CONVERTED.test(text.normalize("NFKC"));
}
