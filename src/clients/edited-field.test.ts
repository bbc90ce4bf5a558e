import { isSafeNumber } from "lossless-json";
import { expect, test } from "vitest";
import { editedField, typedNumber } from "./edited-field.ts";

const BIG = "1234567890123456789";

test.each([
  [BIG, 1, BIG],
  [BIG, undefined, BIG],
  ["９００７１９９２５４７４０９９３", 1, "9007199254740993"],
  [`{"a\\"": ["\\\\", -${BIG}]}`, {}, `-${BIG}`],
  ["0.1234567890123456789", 1, "0.1234567890123456789"],
  ["1e999", 1, "1e999"],
])("the edit %s of %j is refused, since a number would change", (text, original, named) => {
  expect(() => editedField("ticket", text, original, isSafeNumber)).toThrow(`ticket: The number ${named} is`);
});

test.each([
  ["1200.50", 1, 1200.5],
  ["9007199254740991", 1, 9007199254740991],
  [BIG, "text", BIG],
  [`["\\"${BIG}", 1e3, true]`, [], [`"${BIG}`, 1000, true]],
])("the edit %s of %j is kept exactly", (text, original, value) => {
  expect(editedField("ticket", text, original, isSafeNumber)).toEqual(value);
});

const typed = (text: string, locale: string) => editedField("amount", text, 1, isSafeNumber, locale);

test.each([
  ["300,50", "de-DE", 300.5],
  ["1.200,50", "de-DE", 1200.5],
  ["1.200.000", "de-DE", 1_200_000],
  ["1.200,50", "es-ES", 1200.5],
  ["1 200,50", "fr-FR", 1200.5],
  ["1\u202f200.50", "fr-FR", 1200.5],
  ["1'200.50", "de-CH", 1200.5],
  ["1,200.50", "en-US", 1200.5],
  ["12,00,000.5", "en-IN", 1_200_000.5],
  ["٣٠٠٫٥٠", "ar-EG", 300.5],
  ["३००.५", "hi-IN", 300.5],
  ["－３００．５", "ja-JP", -300.5],
  ["−0,125", "sv-SE", -0.125],
  [" +007 ", "en-US", 7],
  [",5", "de-DE", 0.5],
  ["1.2340", "en-US", 1.234],
  ["1,5E3", "de-DE", 1500],
])("%s is read in %s as %d", (text, locale, value) => {
  expect(typed(text, locale)).toBe(value);
  expect(typed(typedNumber(-1200.25, locale), locale)).toBe(-1200.25);
});

test.each([
  ["1,200", "en-US", "Write 1200 for the larger, or 1.2000 for the smaller"],
  ["1.200", "en-US", "two ways"],
  ["1.200", "de-DE", "Write 1200 for the larger, or 1,2000 for the smaller"],
  ["-1,200", "fr-FR", "two ways"],
  ["300,50", "en-US", "(en-US) writes one. Write it like 1200.50"],
  ["300.50", "de-DE", "(de-DE) writes one. Write it like 1200,50"],
  ["1,200.50", "de-DE", "not a number"],
  ["1.200,50", "fr-FR", "not a number"],
  ["12,00,000", "en-US", "not a number"],
  ["3 00", "fr-FR", "not a number"],
  ["5²", "en-US", "not a number"],
  ["$5", "en-US", "not a number"],
  ["null", "en-US", "not a number"],
  [",.5", "en-US", "not a number"],
  ["", "en-US", "not a number"],
  ["1.234.567.890.123.456.789", "de-DE", "too large"],
])("%s is refused in %s, and not guessed", (text, locale, cause) => {
  expect(() => typed(text, locale)).toThrow(cause);
});
