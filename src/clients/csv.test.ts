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

test("no text starts a formula, whichever separator a spreadsheet splits at", () => {
  const text = fc.string({ unit: fc.constantFrom(...'=+-@＝;,\t\r\n "a') });
  fc.assert(
    fc.property(text, (value) => {
      const written = toCsv([{ [value]: value }]).slice(1);
      for (const cell of written.split(/[;\t\n]/)) expect(cell).not.toMatch(/^["\s]*[=+\-@＝]/);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
