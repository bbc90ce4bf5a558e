import { runInThisContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import { comment, literal } from "./code.ts";

const pieces = [
  ..."\"'`\\\n\r\u2028\u2029\u202e\u001b\u0085\0 ",
  "\ud800",
  `\${x}`,
  "*/",
  "__proto__",
  "注文",
  "😀",
  "throw 1",
];
const text = fc.array(fc.constantFrom(...pieces), { maxLength: 60 }).map((parts) => parts.join(""));
const UNSAFE = /[^\P{Cc}\n]|[\p{Bidi_Control}\u2028\u2029]|\p{Cs}/u;

test("any text, as a value or a key, is the same once the code is run", () => {
  fc.assert(
    fc.property(text, text, fc.jsonValue(), (key, value, more) => {
      const given = { [key]: [value, { ["__proto__"]: value }], more };
      const code = literal(given);
      expect(code).not.toMatch(UNSAFE);
      expect(JSON.stringify(runInThisContext(`(${code})`))).toBe(JSON.stringify(given));
    }),
  );
});

test("any text stays inside a comment", () => {
  fc.assert(
    fc.property(text, (said) => {
      expect(comment(said)).not.toMatch(UNSAFE);
      expect(runInThisContext(`"untouched";\n${comment(`a ${said}`)}`)).toBe("untouched");
    }),
  );
});
