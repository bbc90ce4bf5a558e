import fc from "fast-check";
import { expect, test } from "vitest";
import { toCsv } from "./csv.ts";

test("rows of different shapes share one heading, and numbers stay numbers", () => {
  expect(
    toCsv([
      { a: -1, b: 'say "hi", é' },
      { a: null, c: { d: 1 } },
    ]),
  ).toBe('\ufeff"a","b","c"\r\n-1,"say ""hi"", é",""\r\n"","","{""d"":1}"\r\n');
});

const written = (value: unknown) => toCsv([{ a: value }]).slice('\ufeff"a"\r\n"'.length, -'"\r\n'.length);

test.each([
  "One line.\r\nAnother; it's -5, or =6\tat most",
  "Refund:\r\n- the kettle; -5\n+ postage\t@max\n= 20",
  "李雷 \u{1f600} maria2",
  "2026-01-31",
  "2026-01-31T09:00:00.000Z",
  "1200.5",
  "sesn_12345678901234567890",
])("%j is written as it is", (text) => {
  expect(written(text)).toBe(text);
});

test.each(
  "12345678901234567890 123456789012 007 1e5 1.10 1,000 3/4 1-2 MAR1 12:30pm true ５０ 50% €5 (5) +4930123".split(" "),
)("%s is marked as text, so that a spreadsheet does not make a number of it", (text) => {
  expect(written(text)).toBe(`'${text}`);
});

test("what a terminal would obey is spelt out", () => {
  expect(written("a\x1b[2J\rb\0")).toBe(String.raw`a\u001b[2J\u000db\u0000`);
});

test("no cell starts a formula, nothing can be called if a spreadsheet splits elsewhere, and nothing visible is added inside", () => {
  const text = fc.string({ unit: fc.constantFrom(...'=+-@＝;,\t\n "a(|!', "\r\n") });
  fc.assert(
    fc.property(text, (value) => {
      const csv = toCsv([{ [value]: value, json: [value] }]).slice(1);
      expect(written(value)).not.toMatch(/^[" ]*[=+\-@＝]/);
      expect(csv).not.toMatch(/(^|[;\t\n])[" ]*[=+\-@＝][^\n]*[(|!]/);
      expect(
        written(value)
          .replace(/^'|\u200b/g, "")
          .replaceAll('""', '"'),
      ).toBe(value);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
