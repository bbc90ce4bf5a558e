/** In valid JSON, each string and each number. */
const LITERALS = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * Reads what an approver typed for a field as the kind of value that the field had. Throws if it is not one, or if it has a
 * number that would be rounded before the server saw it. `isSafeNumber` is lossless-json's: this folder imports nothing.
 */
export function editedField(
  name: string,
  text: string,
  original: unknown,
  isSafeNumber: (digits: string) => boolean,
): unknown {
  if (typeof original === "string") return text;
  const json = text.normalize("NFKC");
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    if (original === undefined) return text;
    throw new SyntaxError(
      `${name}: Give ${typeof original === "number" ? "a number such as 1200.50, with no comma or symbol" : "JSON"}.`,
    );
  }
  const unsafe = json.match(LITERALS)?.find((literal) => !literal.startsWith('"') && !isSafeNumber(literal));
  if (!unsafe) return value;
  throw new RangeError(
    `${name}: The number ${unsafe} is too large or too precise to keep exactly. Use at most 15 digits, or put it in double quotes if the tool takes a string.`,
  );
}
