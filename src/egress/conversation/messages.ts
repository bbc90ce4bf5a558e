import { createHash } from "node:crypto";
import type { StepBlock } from "../../db/tables/calls.ts";

export interface Message {
  role: string;
  content: StepBlock[];
  [field: string]: unknown;
}

/** A request of the Messages API. Only what is read here is named. */
export interface RequestBody {
  model: string;
  messages: { role: string; content: string | StepBlock[] }[];
  system?: string | StepBlock[];
  tools?: { name: string; [field: string]: unknown }[];
  thinking?: { type?: string; display?: string | undefined; budget_tokens?: number };
  stream?: boolean;
}

/** A request whose messages are already JSON. Parsing those again would round their numbers, and so break signatures. */
export interface SplitBody {
  fields: { model: string; stream?: boolean | undefined; thinking?: RequestBody["thinking"]; max_tokens?: number };
  messages: string;
}

export const split = ({ messages = [], ...fields }: RequestBody): SplitBody => ({
  fields,
  messages: JSON.stringify(messages),
});

/** With `changes` to its fields, where `undefined` takes one out. */
export function bodyJson({ fields, messages }: SplitBody, changes?: object): string {
  return `${JSON.stringify({ ...fields, ...changes }).slice(0, -1)},"messages":${messages}}`;
}

/** Stands where the CLI was sent the message that resumes a turn. It is never sent on. */
export const RESUMED: StepBlock = { type: "resumed" };

export const digest = (text: string): string => createHash("sha256").update(text).digest("base64url").slice(0, 22);
export const isThinking = ({ type }: StepBlock): boolean => type === "thinking" || type === "redacted_thinking";
export const textIn = (blocks: readonly StepBlock[]): string => blocks.map(({ text }) => text ?? "").join("");

export function blocksOf(content: string | StepBlock[] | undefined): StepBlock[] {
  if (typeof content !== "string") return content ?? [];
  return content ? [{ type: "text", text: content }] : [];
}

export function countThinking(messages: readonly Message[]): number {
  return messages.flatMap(({ content }) => content.filter(isThinking)).length;
}

/** The CLI's messages as blocks, with no cache breakpoint, and with `RESUMED` in place of each `marker`. */
export function readMessages({ messages }: RequestBody, marker: string): Message[] {
  const isMarker = (block: StepBlock | undefined): boolean => block?.text?.trimEnd() === marker;
  const read = (message: RequestBody["messages"][number]): Message => ({
    ...message,
    content: blocksOf(message.content).map(({ cache_control: _, ...block }, index, all) => {
      if (isMarker(block)) return RESUMED;
      // The CLI adds a line break to a text that it merges another into.
      return block.text && isMarker(all[index + 1]) ? { ...block, text: block.text.replace(/\n$/, "") } : block;
    }),
  });
  return messages.map((message) => {
    const last = lastRead.get(message);
    const now = last?.marker === marker ? last : { marker, read: read(message) };
    lastRead.set(message, now);
    return now.read;
  });
}

const lastRead = new WeakMap<object, { marker: string; read: Message }>();

/** The provider refuses an empty text block, and an assistant message that ends in thinking. */
export function sendable(reply: readonly StepBlock[]): StepBlock[] {
  const blocks = reply.filter(({ type, text }) => type !== "text" || text);
  const said = blocks.some((block) => !isThinking(block) && (block.type !== "text" || block.text?.trim()));
  return said ? blocks.slice(0, blocks.findLastIndex((block) => !isThinking(block)) + 1) : [];
}
