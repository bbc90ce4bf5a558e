// Finds a secret in what a host sends back. A pattern built from the secret could be made to backtrack by whoever
// stores one, so the text is decoded instead, and searched for plain strings.
import { setImmediate } from "node:timers/promises";
import { DECODERS, originsOf } from "./decoders.ts";
import { bytesOf, ESCAPES, type Secret } from "./secret.ts";

/** A server may escape what it has already escaped, as in a URL inside JSON. */
const DEPTH = 2;
/** Less base64 than this is found in any text. */
const MIN_BASE64 = 4;
const ESCAPE_CHARS = 4;
/** A shorter part of a value could be guessed, and its scrubbing would confirm the guess. */
const MIN_TAIL = 12;
/** After so many bytes searched, other sessions get a turn. */
const SLICE_BYTES = 2 ** 22;
let searched = 0;

/** One way to spell a secret, in lower case. */
export interface Spelling {
  text: string;
  placeholder: string;
  /** In base64, the character on either side may hold some of its bits. */
  before: number;
  after: number;
}

export interface Echo {
  start: number;
  end: number;
  placeholder: string;
}

export function spellingsOf({ value, placeholder }: Pick<Secret, "value" | "placeholder">): Spelling[] {
  const sent = Object.values(ESCAPES).map((write) => write(value));
  const changed = [value.toLowerCase(), value.toUpperCase(), value.replaceAll(" ", "+"), value.replace(/[\r\n]/g, "")];
  // The last is from a server that read its bytes as Latin-1.
  const whole = [...sent, ...changed, bytesOf(value)].map(bytesOf).map(bare);
  // In Basic authentication, what the host is sent is base64 already.
  const encoded = [...sent.map(bare), ...inBase64(bare(value), ["base64"])].flatMap((form) => [
    inHex(form),
    ...inBase64(form, ["base64", "base64url"]),
  ]);
  // After a shell's "%" or "\u", a host that decodes takes the first characters for an escape, and echoes the rest.
  const tail =
    value.length >= ESCAPE_CHARS + MIN_TAIL
      ? [{ ...bare(bytesOf(value.slice(ESCAPE_CHARS))), before: ESCAPE_CHARS - 1 }]
      : [];
  const all = [...whole, ...encoded, ...tail].map((each) => ({ ...each, text: each.text.toLowerCase() }));
  return [...new Map(all.map((each) => [each.text, { ...each, placeholder }])).values()].filter(({ text }) => text);
}

type Form = Omit<Spelling, "placeholder">;

const bare = (text: string): Form => ({ text, before: 0, after: 0 });

function inHex({ text, before, after }: Form): Form {
  return { text: Buffer.from(text).toString("hex"), before: 2 * before, after: 2 * after };
}

/** The characters that depend on the text alone, for each of the three places where it can start. */
function inBase64({ text, before, after }: Form, kinds: readonly BufferEncoding[]): Form[] {
  return [0, 1, 2].flatMap((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(text)]);
    const [start, end] = [Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3)];
    if (end - start < MIN_BASE64) return [];
    const edges = { before: before + Math.sign(offset), after: after + Math.sign(bytes.length % 3) };
    return kinds.map((kind) => ({ text: bytes.toString(kind).slice(start, end), ...edges }));
  });
}

/** In order, with those that overlap joined. */
export async function findEchoes(text: string, spellings: readonly Spelling[]): Promise<Echo[]> {
  const joined: Echo[] = [];
  for (const echo of (await search(text, spellings, DEPTH)).sort((a, b) => a.start - b.start || b.end - a.end)) {
    const last = joined.at(-1);
    if (last && echo.start < last.end) last.end = Math.max(last.end, echo.end);
    else joined.push(echo);
  }
  return joined;
}

async function search(text: string, spellings: readonly Spelling[], depth: number): Promise<Echo[]> {
  const lower = text.toLowerCase();
  const found: Echo[] = [];
  for (const { text: wanted, placeholder, before, after } of spellings) {
    for (let at = lower.indexOf(wanted); at >= 0; at = lower.indexOf(wanted, at + wanted.length))
      found.push({
        start: Math.max(0, at - before),
        end: Math.min(text.length, at + wanted.length + after),
        placeholder,
      });
    searched = (searched + text.length) % SLICE_BYTES;
    if (searched < text.length) await setImmediate();
  }
  for (const decoder of depth > 0 ? DECODERS : []) {
    const decoded = text.replace(...decoder);
    const inner = decoded === text ? [] : await search(decoded, spellings, depth - 1);
    if (inner.length === 0) continue;
    const { starts, ends } = originsOf(text, decoder);
    for (const { start, end, placeholder } of inner)
      found.push({ start: starts[start] as number, end: ends[end - 1] as number, placeholder });
  }
  return found;
}
