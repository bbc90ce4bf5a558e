import { isSafeNumber } from "lossless-json";
import { expect, test } from "vitest";
import { editedField } from "./edited-field.ts";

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
