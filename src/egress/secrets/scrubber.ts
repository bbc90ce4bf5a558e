import { type Echo, findEchoes, type Spelling, spellingsOf } from "./find-echoes.ts";
import type { Secret } from "./secret.ts";

/** How many times as long two layers of escapes make a spelling, at most. */
const GROWTH = 16;
/** The length that is held back is a multiple of this, so that it does not give a secret's own away. */
const STEP = 4096;
/** Over twice the longest spelling of the longest value. */
const MAX_REACH = 64 * STEP;
/** Where a stream can be cut with nothing held back, unless a secret has the same inside it. */
const BREAKS = ["\n\n", "\r\n\r\n", "\n", " ", "}"];
/** Twice as many as a session can have. A function of the config may give a new one each time. */
const MAX_VALUES = 100;
const WRAPPED_BASE64 = /[\w+/-]{40}\r?\n$/;

/** Puts placeholders in place of the secrets that it has been told of. It works on bytes, one to a character. */
export class Scrubber {
  /** By value, the one in use longest ago first. */
  readonly #known = new Map<string, Spelling[]>();
  readonly #found: (count: number) => void;
  #breaks = BREAKS;
  #reach = STEP;

  constructor(found: (count: number) => void = () => {}) {
    this.#found = found;
  }

  /** Also for the streams that are already open. */
  add(secret: Pick<Secret, "value" | "placeholder">): void {
    const spellings = this.#known.get(secret.value) ?? spellingsOf(secret);
    this.#known.delete(secret.value);
    this.#known.set(secret.value, spellings);
    if (this.#known.size > MAX_VALUES) this.#known.delete(this.#known.keys().next().value as string);
    this.#breaks = this.#breaks.filter(
      (text) => !secret.value.replaceAll("\r", "").includes(text.replaceAll("\r", "")),
    );
    const longest = Math.max(...spellings.map(({ text }) => text.length));
    this.#reach = Math.min(MAX_REACH, Math.max(this.#reach, Math.ceil((GROWTH * longest) / STEP) * STEP));
  }

  async text(text: string): Promise<string> {
    return this.#replace(text, await this.#find(text));
  }

  /**
   * What is held back never depends on whether it begins a secret. If it did, a shell could have a host send it guesses, and
   * learn a secret letter by letter from which of them are late.
   */
  async *stream(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let held = "";
    for await (const chunk of chunks) {
      const fresh = chunk.toString("latin1");
      held += fresh;
      // A trickle of bytes must not cost a search each.
      const cut = this.#breaks.some((text) => fresh.includes(text.slice(-1))) ? this.#lastBreak(held) : 0;
      let passed = await this.text(held.slice(0, cut));
      held = held.slice(cut);
      if (held.length >= 2 * this.#reach) {
        const echoes = await this.#find(held);
        let end = held.length - this.#reach;
        // Half of an escaped backslash would change how the rest is read.
        end -= backslashesBefore(held, end) % 4;
        const whole = echoes.filter(({ start }) => start < end);
        end = Math.max(end, whole.at(-1)?.end ?? 0);
        passed += this.#replace(held.slice(0, end), whole);
        held = held.slice(end);
      }
      if (passed) yield Buffer.from(passed, "latin1");
    }
    if (held) yield Buffer.from(await this.text(held), "latin1");
  }

  #find(text: string): Promise<Echo[]> {
    return findEchoes(text, [...this.#known.values()].flat());
  }

  #lastBreak(text: string): number {
    const ends = this.#breaks.map((mark) => {
      const end = text.lastIndexOf(mark) + mark.length;
      return end < mark.length || WRAPPED_BASE64.test(text.slice(Math.max(0, end - 42), end)) ? 0 : end;
    });
    return Math.max(0, ...ends);
  }

  #replace(text: string, echoes: readonly Echo[]): string {
    if (echoes.length > 0) this.#found(echoes.length);
    const parts = echoes.map(({ start, placeholder }, at) => text.slice(echoes[at - 1]?.end ?? 0, start) + placeholder);
    return parts.join("") + text.slice(echoes.at(-1)?.end ?? 0);
  }
}

function backslashesBefore(text: string, end: number): number {
  let start = end;
  while (text[start - 1] === "\\") start--;
  return end - start;
}
