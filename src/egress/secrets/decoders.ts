import { bytesOf } from "./secret.ts";

/** Finds one kind of escape, and gives the bytes that it stands for. */
type Decoder = [RegExp, (found: string) => string];

const LETTERS: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };
const ENTITIES: Record<string, string> = {
  ...{ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", sol: "/", bsol: "\\", plus: "+", equals: "=", lowbar: "_" },
  ...{ period: ".", colon: ":", comma: ",", excl: "!", num: "#", dollar: "$", percnt: "%", commat: "@", ast: "*" },
};
const byteOf = (hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));

export const DECODERS: Decoder[] = [
  [/%[\da-f]{2}/gi, (found) => byteOf(found.slice(1))],
  [
    /\\(?:ud[89ab][\da-f]{2}\\u[\da-f]{4}|u[\da-f]{4}|x[\da-f]{2}|["'/\\bfnrt])/gi,
    (found) => {
      const kind = found.charAt(1);
      if (found.length === 2) return LETTERS[kind] ?? kind;
      return found.length === 4 ? byteOf(found.slice(2)) : bytesOf(found.split(/\\u/i).slice(1).map(byteOf).join(""));
    },
  ],
  [
    new RegExp(`&(?:#\\d{1,7}|#x[\\da-f]{1,6}|${Object.keys(ENTITIES).join("|")});`, "gi"),
    (found) => {
      const name = found.slice(1, -1).toLowerCase();
      return ENTITIES[name] ?? bytesOf(String.fromCodePoint(Math.min(Number(name.replace("#", "0")), 0x10ffff)));
    },
  ],
  // Wrapped base64, other line ends, and UTF-16.
  [/[\r\n\0]+/g, () => ""],
];

/** For each decoded byte, the part of the text that it came from. */
export function originsOf(text: string, [pattern, decode]: Decoder): { starts: number[]; ends: number[] } {
  const [starts, ends]: [number[], number[]] = [[], []];
  let at = 0;
  const add = (count: number, length: number): void => {
    for (let byte = 0; byte < count; byte++) {
      starts.push(at);
      ends.push(at + length);
    }
    at += length;
  };
  for (const { 0: found, index } of text.matchAll(pattern)) {
    while (at < index) add(1, 1);
    add(decode(found).length, found.length);
  }
  while (at < text.length) add(1, 1);
  return { starts, ends };
}
