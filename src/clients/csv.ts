/** CSV that is safe to open in a spreadsheet. The byte-order mark is what makes Excel read it as UTF-8. */
export function toCsv(rows: readonly Record<string, unknown>[]): string {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  return `\ufeff${lines.map((cells) => `${cells.map(cell).join(",")}\r\n`).join("")}`;
}

function cell(value: unknown): string {
  if (typeof value === "number") return String(value);
  const text = (typeof value === "string" ? value : value === null ? "" : (JSON.stringify(value) ?? "")).replace(
    /[^\P{Cc}\n\t]/gu,
    "\ufffd",
  );
  // A spreadsheet runs what starts with one of these as a formula, and may split a cell at ";" or a tab first.
  return `"${text.replace(/(?<=^|[;\t\n])(?=(?:"|[^\S\t\n])*[=+\-@＝＋－＠])/g, "'").replaceAll('"', '""')}"`;
}
