import { Refusal } from "../db/refusal.ts";

const MAX_DEPTH = 64;
const MAX_VALUES = 100_000;

/** Parses a request body, and refuses what later code could not walk, store or pass on unchanged. */
export function parseJson(bytes: Uint8Array): unknown {
  const parsed = parse(decode(bytes));
  let values = 0;
  const check = (value: unknown, depth: number): void => {
    if (++values > MAX_VALUES) throw invalid(`has more than ${MAX_VALUES} values. Send less at once.`);
    if (typeof value === "string" && /\p{Surrogate}/u.test(value)) {
      throw invalid(
        "holds half of a character (a lone surrogate), as when an emoji is cut in two. Send whole characters.",
      );
    }
    if (typeof value !== "object" || value === null) return;
    if (depth > MAX_DEPTH) throw invalid(`is nested too deeply: the limit is ${MAX_DEPTH} levels. Flatten it.`);
    if (Object.hasOwn(value, "__proto__")) throw invalid('has a key "__proto__", which is not supported. Rename it.');
    for (const child of Array.isArray(value) ? value : Object.values(value)) check(child, depth + 1);
  };
  check(parsed, 1);
  return parsed;
}

function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw invalid("is not valid UTF-8. Send uncompressed JSON, encoded as UTF-8.");
  }
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw invalid(`is not valid JSON: ${(error as Error).message}. Correct it and send it again.`);
  }
}

function invalid(fault: string): Refusal {
  return new Refusal("invalid", `The body ${fault}`);
}
