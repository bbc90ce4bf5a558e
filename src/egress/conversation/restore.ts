// After a pause, and for a follow-up, the CLI starts a subagent afresh, with nothing but its task. This puts back what the thread had said and done,
// so that `compose` finds a conversation that never paused. test/thread-parking.test.ts pins it.
import type { StepBlock } from "../../db/tables/calls.ts";
import type { Exchange } from "../../db/tables/exchanges.ts";
import { isSummary } from "./compose.ts";
import { blocksOf, type RequestBody } from "./messages.ts";

type Messages = RequestBody["messages"];

/** A thread's conversation as its subagent was started. */
export interface Past {
  messages: Messages;
  /** Whether the CLI's first reply only repeats a part of the last one here. */
  replayed: boolean;
}

/** `since` is what the model has yet to be told after its last reply. */
export function pastOf(exchanges: readonly Exchange[], since: StepBlock[], replayed: boolean): Past {
  const recorded: Messages = JSON.parse(`[${exchanges.map(({ messages }) => messages).join()}]`);
  // The CLI's own system messages are the ones that today's model takes.
  const messages = [...recorded.filter(({ role }) => role !== "system"), { role: "user", content: since }];
  return { messages, replayed };
}

/** Whether the CLI has yet to get a reply for this subagent. */
export const isOpening = ({ messages }: RequestBody): boolean => firstReplyIn(messages) < 0 && !isCompacted(messages);

export function withPast(body: RequestBody, { messages: past, replayed }: Past): RequestBody {
  const { messages } = body;
  // The summary was made from the whole of it.
  if (isCompacted(messages)) return body;
  const at = firstReplyIn(messages);
  const notes = (at < 0 ? messages : messages.slice(0, at)).filter(({ role }) => role === "system");
  const later = at < 0 ? [] : messages.slice(replayed ? at + 1 : at);
  return { ...body, messages: [...past.slice(0, 1), ...notes, ...past.slice(1), ...later] };
}

const firstReplyIn = (messages: Messages): number => messages.findIndex(({ role }) => role === "assistant");
const isCompacted = ([first]: Messages): boolean => blocksOf(first?.content).some(isSummary);
