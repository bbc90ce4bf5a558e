// The model's replies: as they are sent back to the provider, and where they stand in the CLI's copy.

import type { Step, StepBlock } from "../../db/tables/calls.ts";
import type { ReplyMark } from "../../db/tables/exchanges.ts";
import { callsOf } from "../../sessions/log/journal.ts";
import { digest, type Message, sendable, textIn } from "./messages.ts";
import { onceEach } from "./once-each.ts";

/** The JSON of the assistant message for a step. Undefined if it said nothing that can be sent back. */
export function replyJson({ content, inexact }: Pick<Step, "content" | "inexact">): string | undefined {
  const blockJson = (block: StepBlock): string => {
    const written = inexact?.[block.id ?? ""]?.json;
    if (!written) return JSON.stringify(block);
    return `${JSON.stringify({ ...block, input: undefined }).slice(0, -1)},"input":${written}}`;
  };
  const blocks = sendable(content);
  return blocks.length > 0 ? `{"role":"assistant","content":[${blocks.map(blockJson).join()}]}` : undefined;
}

/** The provider refuses an id that comes twice. The CLI takes such a call out of its own copy. */
export function reusesCallId(reply: Pick<Step, "content">, before: readonly Message[]): boolean {
  if (callsOf(reply).length === 0) return false;
  const seen = new Set(before.flatMap(callsOf));
  return callsOf(reply).some((id) => seen.has(id) || !seen.add(id));
}

/** `before` is the CLI's copy of all that came before the reply. */
export function markReply(reply: Pick<Step, "content">, before: readonly Message[]): ReplyMark {
  const calls = callsOf(reply);
  if (calls.length > 0) return { calls };
  const text = textDigest(reply);
  return { text, nth: placesOfText(before, text).length };
}

/** The index of the reply's message, or of its first part if a pause has split it. -1 if the CLI does not have it. */
export function findReply(messages: readonly Message[], mark: ReplyMark): number {
  if ("text" in mark) return placesOfText(messages, mark.text)[mark.nth] ?? -1;
  return messages.findIndex((message) => isPartOf(message, mark));
}

export function isPartOf(message: Message, mark: ReplyMark): boolean {
  return (
    "calls" in mark && message.content.some(({ type, id }) => type === "tool_use" && mark.calls.includes(id as string))
  );
}

function placesOfText(messages: readonly Message[], text: string): number[] {
  return [...messages.keys()].filter((index) => wordsOf(messages[index] as Message) === text);
}

const wordsOf = onceEach(
  (message: Message) => message.role === "assistant" && callsOf(message).length === 0 && textDigest(message),
);

/** The CLI leaves out blank blocks. */
const textDigest = ({ content }: Pick<Step, "content">): string => digest(textIn(content).replace(/\s/g, ""));
