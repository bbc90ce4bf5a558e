import { toJson } from "./to-json.ts";
import { hideTokens } from "./tool.ts";

const MAX_DISPLAYS = 100;
const MAX_BYTES = 256 * 1024;

export type Display = { value: unknown } | { fault: string };

/**
 * Makes one call's `show`. That never throws, since a tool may call it after its effect, and an error would then pass the call off
 * as one that failed.
 */
export function shower(tokens: Iterable<string>, send: (display: Display) => void): (value: unknown) => void {
  let count = 0;
  return (value) => {
    if (++count <= MAX_DISPLAYS) send(displayOf(value, tokens));
    else if (count === MAX_DISPLAYS + 1) send({ fault: `A call can show ${MAX_DISPLAYS} values. Show fewer.` });
  };
}

function displayOf(value: unknown, tokens: Iterable<string>): Display {
  try {
    const text = toJson(value) ?? "null";
    if (Buffer.byteLength(text) <= MAX_BYTES) return { value: JSON.parse(hideTokens(text, tokens)) };
    return { fault: `The value is over ${MAX_BYTES / 1024} KiB as JSON. Show less, or a link.` };
  } catch (error) {
    return { fault: `The value cannot be written as JSON: ${error}` };
  }
}
