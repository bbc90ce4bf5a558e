// The API's prefix check. A signature holds all that it needs, so it outlives the scripted model that made it.
import { createHash, type Hash } from "node:crypto";
import { blocksOf } from "./conversation.ts";
import type { Block, RequestBody } from "./request.ts";

/** Like that of a model without preserved thinking, this one is bound to nothing. Stored test sessions hold it. */
const UNBOUND = "c2NyaXB0ZWQ=";

export const isThinking = ({ type }: Block): boolean => type === "thinking" || type === "redacted_thinking";

/** Reads a request from its start, and then signs the thinking of the reply to it. */
export class Signer {
  /** The paths of the thinking blocks whose prefix has changed. */
  readonly mismatches: string[] = [];
  readonly #prefix: Hash = createHash("sha256");
  /** A digest of the latest signature that held. */
  #previous = "";

  /** Throws on a block that was not signed as it stands. */
  constructor({ system = [], tools = [], messages }: RequestBody) {
    this.#add({ system: blocksOf(system).map(uncached), tools: tools.map(uncached) });
    for (const [index, { content, ...fields }] of messages.entries()) {
      this.#add(fields);
      for (const [place, block] of blocksOf(content).entries()) {
        if (!isThinking(block)) this.add(block);
        else if (block.signature !== UNBOUND) this.#check(block, `messages.${index}.content.${place}`);
      }
    }
    this.#add({ role: "assistant" });
  }

  /** Takes in a block that later thinking is bound to. */
  add(block: Block): void {
    const { content } = block;
    this.#add(uncached(Array.isArray(content) ? { ...block, content: content.map(uncached) } : block));
  }

  sign(thinking: string): string {
    const signature = btoa([digest(thinking), this.#fingerprint(), this.#previous].join(" "));
    this.#previous = digest(signature);
    return signature;
  }

  #check(block: Block, path: string): void {
    const signature = String(block.signature);
    const [text, prefix, previous] = Buffer.from(signature, "base64").toString().split(" ");
    if (text !== digest(String(block.thinking)))
      throw new Error(`${path}: Invalid \`signature\` in \`thinking\` block`);
    // The oldest blocks may be left out, but none in between.
    if (prefix === this.#fingerprint() && (!this.#previous || previous === this.#previous))
      this.#previous = digest(signature);
    else this.mismatches.push(path);
  }

  #add(value: unknown): void {
    this.#prefix.update(JSON.stringify(value, sortKeys));
  }

  #fingerprint(): string {
    return this.#prefix.copy().digest("hex").slice(0, 24);
  }
}

const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 12);
const uncached = (block: object): object => ({ ...block, cache_control: undefined });

/** The API compares parsed JSON. */
function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
