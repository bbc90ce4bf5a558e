// Writes a request from its parts, and its exchange once it is answered.
import type { Step, StepBlock } from "../../db/tables/calls.ts";
import type { Exchange, Head, Told } from "../../db/tables/exchanges.ts";
import { blocksOf, type Message, type RequestBody, type SplitBody } from "./messages.ts";
import { markReply, replyJson, reusesCallId } from "./replies.ts";

/** With it, the provider drops thinking whose signature fails, where it would refuse the request. */
export const BINDING_BETA = "thinking-binding-controls-2026-08-01";

export type DropCause = "compaction" | "change" | "files" | "refusal";

/** A request for the provider. */
export interface Draft {
  body: SplitBody;
  betas: string[];
  /** Its messages that are not on record. */
  added: Message[];
  /** If it starts afresh: why, the exchanges that it leaves behind, and how many thinking blocks it goes without. */
  fresh?: { cause: DropCause; replaces: readonly Exchange[]; dropped: number };
  /** Whether it is the first to send a conversation that had no exchange on record. */
  adopts?: boolean;
  /** The exchanges once `step` has answered it. Undefined if the step cannot be sent back as it came. */
  answered(step: Step, files?: Exchange["files"]): Exchange[] | undefined;
}

interface Parts {
  head: Head;
  kept: readonly Exchange[];
  added: Message[];
  told: Told;
  /** Whether `told` differs from the kept exchanges'. */
  changed: boolean;
}

export function draft(
  { body, betas }: { body: RequestBody; betas: readonly string[] },
  messages: Message[],
  { head, kept, added, told, changed }: Parts,
): Draft {
  const lenient = told.betas.includes(BINDING_BETA) && body.thinking?.type === "adaptive";
  const thinking = lenient
    ? { ...body.thinking, block_binding: { prefix_mismatch_behavior: "drop_block" } }
    : body.thinking;
  const fields = { ...body, system: head.system, tools: head.tools, thinking, messages: undefined };
  const all = [...kept.map((exchange) => exchange.messages), ...withBreakpoint(added, body).map(toJson)];
  return {
    body: { fields, messages: `[${all.join()}]` },
    betas: [...new Set([...betas, ...told.betas])],
    added,
    answered(step, files) {
      const reply = replyJson(step);
      if (!reply || reusesCallId(step, messages)) return undefined;
      const exchange = { messages: [...added.map(toJson), reply].join(), reply: markReply(step, messages), files };
      return [...kept, { ...exchange, ...(kept.length === 0 && { head }), ...(changed && { told }) }];
    },
  };
}

/** Moves the CLI's breakpoint for the prompt cache to the new end. */
function withBreakpoint(added: readonly Message[], { messages }: RequestBody): Message[] {
  const marked = markedIn(messages.findLast(markedIn));
  const at = added.findLastIndex(({ content }) => content.length > 0);
  const message = added[at] as Message;
  const last = { ...(message.content.at(-1) as StepBlock), cache_control: marked?.cache_control };
  return added.with(at, { ...message, content: message.content.with(-1, last) });
}

const markedIn = (message: RequestBody["messages"][number] | undefined): StepBlock | undefined =>
  blocksOf(message?.content).findLast((block) => block.cache_control);

const toJson = (message: Message): string => JSON.stringify(message);
