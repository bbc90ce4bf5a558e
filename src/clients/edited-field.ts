/** In valid JSON, each string and each number. */
const LITERALS = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * Reads what an approver typed for a field as the kind of value that the field had. Throws if it is not one, or if it has a
 * number that would be rounded before the server saw it. `isSafeNumber` is lossless-json's: this folder imports nothing.
 * With a `locale`, a number is read as it is written there, and otherwise as JSON.
 */
export function editedField(
  name: string,
  text: string,
  original: unknown,
  isSafeNumber: (digits: string) => boolean,
  locale?: string,
): unknown {
  if (typeof original === "string") return text;
  const json = locale && typeof original === "number" ? jsonNumber(name, text, locale) : text.normalize("NFKC");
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

/** Each script's ten digits are in a row, and so are several sets of them. */
function asciiDigit(digit: string): string {
  const code = digit.codePointAt(0) as number;
  let before = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(code - before - 1))) before++;
  return String(before % 10);
}

/** One spelling for each digit, sign and separator. NFKC of the whole would make 5² into 52. */
const plain = (text: string): string =>
  text
    .replace(/\p{Bidi_Control}/gu, "")
    .replace(/\p{Nd}/gu, asciiDigit)
    .replace(/[＋-．\s]/g, (sign) => sign.normalize("NFKC"))
    .replaceAll("−", "-")
    .replaceAll("’", "'")
    .trim();

function signsOf(locale: string): { point: string; group: string; grouped(digits: string): string } {
  const format = new Intl.NumberFormat(locale, { useGrouping: "always" });
  const part = (wanted: string): string =>
    format.formatToParts(1234.5).find(({ type }) => type === wanted)?.value ?? "";
  return {
    point: part("decimal"),
    group: plain(`0${part("group")}0`).slice(1, -1),
    grouped: (digits) => plain(format.format(BigInt(digits))),
  };
}

/** A number with the locale's decimal sign, for a person to edit. */
export const typedNumber = (value: number, locale: string): string => String(value).replace(".", signsOf(locale).point);

function jsonNumber(name: string, typed: string, locale: string): string {
  const { point, group, grouped } = signsOf(locale);
  const [, sign, body = "", exponent = ""] = /^([+-]?)(.*?)(e[+-]?\d+)?$/is.exec(plain(typed)) ?? [];
  const [, thousands, units] = /^([1-9]\d{0,2})[.,](\d{3})$/.exec(body) ?? [];
  if (thousands && units)
    throw new SyntaxError(
      `${name}: ${body} can be read in two ways. Write ${thousands}${units} for the larger, or ${thousands}${point}${units}0 for the smaller.`,
    );
  // A full stop does for the decimal sign, except where it groups digits.
  const [whole = "", fraction, extra] = (group === "." ? body : body.replaceAll(".", point)).split(point);
  const digits = whole.replaceAll(group, "");
  const valid =
    extra === undefined && /^(\d+|\d*\.\d+)$/.test(fraction === undefined ? digits : `${digits}.${fraction}`);
  if (!valid || (digits !== whole && (digits === "" || grouped(digits) !== whole)))
    throw new SyntaxError(
      `${name}: This is not a number as your browser's language (${locale}) writes one. Write it like 1200${point}50, with no symbol.`,
    );
  return `${sign === "-" ? "-" : ""}${BigInt(digits)}${fraction ? `.${fraction}` : ""}${exponent}`;
}
