// Reading what an admin typed. The browser would round a long number before the server could refuse it.
import { isSafeNumber, parse } from "lossless-json";

function exactNumber(name: string, digits: string, remedy: string): number {
  if (isSafeNumber(digits)) return Number(digits);
  throw new Error(`${name}: The number ${digits} is too large or too precise to keep exactly. ${remedy}`);
}

/** Undefined for an empty field. A comma is refused, since it means a thousand to some and a fraction to others. */
export function typedNumber(name: string, typed: string): number | undefined {
  const digits = typed.normalize("NFKC");
  if (digits === "") return undefined;
  if (!/^\d+(\.\d+)?$/.test(digits))
    throw new Error(`${name}: Give a number such as 1200 or 12.5, in the digits 0 to 9, with no comma or symbol.`);
  return exactNumber(name, digits, "Use at most 15 digits.");
}

export function typedJson(name: string, typed: string, example: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(typed);
  } catch {
    throw new Error(`${name}: Write this as JSON, such as ${example}.`);
  }
  parse(typed, null, {
    parseNumber: (digits) => exactNumber(name, digits, "Put it in double quotes."),
    onDuplicateKey({ key }) {
      throw new Error(`${name}: ${JSON.stringify(key)} is given twice. Remove one.`);
    },
  });
  return value;
}
