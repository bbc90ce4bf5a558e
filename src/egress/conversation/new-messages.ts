// What the CLI's request adds to the last exchange, in the form that it would have with no pause.
import type { StepBlock } from "../../db/tables/calls.ts";
import type { Exchange } from "../../db/tables/exchanges.ts";
import { callsOf } from "../../sessions/log/journal.ts";
import { blocksOf, isThinking, type Message, RESUMED, sendable, textIn } from "./messages.ts";
import { findReply, isPartOf } from "./replies.ts";

const NO_RESULT = "This call has no result.";
const NOT_YET = "This call has not run yet. Its result will follow.";
/** For a request that has nothing else to end on. */
const CARRY_ON: StepBlock = { type: "text", text: "Carry on." };

/** Everything that follows the exchange's reply, which the CLI must have. */
export function messagesAfter(messages: readonly Message[], exchange: Exchange): Message[] {
  const { reply } = exchange;
  const at = findReply(messages, reply);
  const later = messages.slice(at + 1).filter((message) => !isPartOf(message, reply));
  return regroup([...remindersAtWake(messages.slice(0, at), exchange), ...later], "calls" in reply ? reply.calls : []);
}

/**
 * Gives one user message for each assistant message, with the results first and in the order of their calls, and any
 * system messages after it. These assistant messages are not on record as they were signed, so they lose their thinking.
 */
export function regroup(messages: readonly Message[], openCalls: readonly string[] = []): Message[] {
  const grouped: Message[] = [];
  let calls = openCalls;
  let between: Message[] = [];
  const flush = (): void => {
    const blocks = between.flatMap(({ role, content }) => (role === "user" ? content : []));
    const results = new Map(blocks.map((block) => [block.tool_use_id, block]));
    const others = blocks.filter((block) => block !== RESUMED && block.type !== "tool_result" && block.text !== "");
    const content = [...calls.map((id) => plainResult(id, results.get(id))), ...others];
    grouped.push({ role: "user", content: content.length > 0 ? content : [CARRY_ON] });
    grouped.push(...between.filter(({ role }) => role === "system"));
    between = [];
  };
  for (const message of messages) {
    const content = message.role === "assistant" && sendable(message.content).filter((block) => !isThinking(block));
    if (!content) between.push(message);
    else if (content.length > 0) {
      flush();
      grouped.push({ ...message, content });
      calls = callsOf(message);
    }
  }
  flush();
  return grouped;
}

/** Stands in for the results of calls that are about to run, so that no summary says that they failed. */
export function notRunYet(calls: readonly string[]): Message {
  return {
    role: "user",
    content: calls.map((tool_use_id) => ({ type: "tool_result", tool_use_id, content: NOT_YET })),
  };
}

/** A result comes out the same whether the CLI wrote it, or recovery did from the ledger. */
function plainResult(tool_use_id: string, result: StepBlock | undefined): StepBlock {
  const { content, is_error } = result ?? { content: NO_RESULT, is_error: true };
  const blocks = blocksOf(content as string | StepBlock[] | undefined).filter(({ text }) => text !== "");
  return { type: "tool_result", tool_use_id, content: blocks, ...(is_error === true && { is_error }) };
}

/**
 * At a wake the CLI says what has changed, such as the date, ahead of the reply that it is then given again. The provider
 * has already answered that part, so whatever is new in it goes at the end.
 */
function remindersAtWake(before: readonly Message[], { messages: sent }: Exchange): Message[] {
  const gap = before.slice(before.findLastIndex(({ role }) => role === "assistant") + 1);
  if (!gap.some(({ content }) => content.includes(RESUMED))) return [];
  const isNew = (text: string): boolean => !sent.includes(JSON.stringify(text.trim()).slice(1, -1));
  return gap.flatMap(({ role, content }) => {
    const reminders = content.flatMap(({ text }) => (text?.startsWith("<system-reminder>") ? [text] : []));
    const fresh = (role === "system" ? textIn(content).split("\n\n") : reminders).filter(isNew);
    return fresh.length > 0 ? [{ role, content: blocksOf(fresh.join("\n\n")) }] : [];
  });
}
