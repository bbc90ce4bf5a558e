import { isSafeNumber } from "lossless-json";
import { Refusal } from "../db/refusal.ts";
import { endOfString } from "./end-of-string.ts";
import { quote } from "./validate.ts";

/** Refuses a body with a number that `JSON.parse` may have changed. The body is known to be JSON. */
export function refuseRounding(bytes: Uint8Array): void {
  const text = new TextDecoder().decode(bytes);
  const tokens = /"|-?\d[\d.eE+-]*/g;
  for (let found = tokens.exec(text); found; found = tokens.exec(text)) {
    const [token] = found;
    if (token === '"') tokens.lastIndex = endOfString(text, found.index) + 1;
    else if (!isSafeNumber(token)) {
      throw new Refusal(
        "invalid",
        `The number ${quote(token)} is too large or too precise to keep exactly. Use at most 15 digits, or send it as a string where one is allowed.`,
      );
    }
  }
}
