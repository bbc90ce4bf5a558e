// Reading what an admin typed. The browser would round a long number before the server could refuse it.
import { isSafeNumber, parse } from "lossless-json";

export function typedJson(name: string, typed: string, example: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(typed);
  } catch {
    throw new Error(`${name}: Write this as JSON, such as ${example}.`);
  }
  parse(typed, null, {
    parseNumber(digits) {
      if (isSafeNumber(digits)) return Number(digits);
      throw new Error(
        `${name}: The number ${digits} is too large or too precise to keep exactly. Put it in double quotes.`,
      );
    },
    onDuplicateKey({ key }) {
      throw new Error(`${name}: ${JSON.stringify(key)} is given twice. Remove one.`);
    },
  });
  return value;
}
