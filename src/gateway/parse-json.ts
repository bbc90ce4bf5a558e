import { Refusal } from "../db/refusal.ts";
import { endOfString } from "./end-of-string.ts";

const LIMITS = { depth: 64, values: 100_000 };

/** Parses a request body, and refuses what later code could not walk, store or pass on unchanged. */
export function parseJson(bytes: Uint8Array): unknown {
  const parsed = parseWithin(bytes, LIMITS);
  refuseUnstorable(parsed);
  return parsed;
}

/** For a body of which little is kept. That part is for `refuseUnstorable`. */
export function parseWithin(bytes: Uint8Array, limits: typeof LIMITS): unknown {
  const text = decode(bytes);
  refuseCostly(text, limits);
  return parse(text);
}

export function refuseUnstorable(value: unknown): void {
  if (typeof value === "string" && /\p{Surrogate}/u.test(value)) {
    throw invalid(
      "holds half of a character (a lone surrogate), as when an emoji is cut in two. Send whole characters.",
    );
  }
  if (typeof value !== "object" || value === null) return;
  if (Object.hasOwn(value, "__proto__")) throw invalid('has a key "__proto__", which is not supported. Rename it.');
  for (const child of Array.isArray(value) ? value : Object.values(value)) refuseUnstorable(child);
}

/**
 * Counts levels and values in the text, since parsing 4 MiB of brackets takes a second and hundreds of megabytes. Text that
 * is not JSON is left to the parser, which gives up no later than this does.
 */
function refuseCostly(text: string, limits: typeof LIMITS): void {
  let [depth, values, opened] = [0, 1, false];
  for (let at = 0; at < text.length; at++) {
    const char = text[at] as string;
    if (char <= " ") continue;
    const closes = char === "]" || char === "}";
    if ((char === "," || (opened && !closes)) && ++values > limits.values)
      throw invalid(`has more than ${limits.values} values. Send less at once.`);
    opened = char === "[" || char === "{";
    if (opened && ++depth > limits.depth)
      throw invalid(`is nested too deeply: the limit is ${limits.depth} levels. Flatten it.`);
    if (closes) depth--;
    if (depth <= 0) return;
    if (char === '"') at = endOfString(text, at);
  }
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
