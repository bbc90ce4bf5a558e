import { isSafeNumber, parse } from "lossless-json";
import { Refusal } from "../db/refusal.ts";
import { quote } from "./validate.ts";

/** Refuses a JSON body with a number that `JSON.parse` may have changed. It parses the body again, and more slowly. */
export function refuseRounding(bytes: Uint8Array): void {
  const parseNumber = (digits: string): number => {
    if (isSafeNumber(digits)) return Number(digits);
    throw new Refusal(
      "invalid",
      `The number ${quote(digits)} in the edit is too large or too precise to keep exactly. Use at most 15 digits, or send it as a string if the tool takes one.`,
    );
  };
  try {
    parse(new TextDecoder().decode(bytes), null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
  } catch (error) {
    // The limit on depth has not seen a value that a repeated key replaced.
    if (error instanceof RangeError) throw new Refusal("invalid", "The body is nested too deeply. Flatten it.");
    throw error;
  }
}
