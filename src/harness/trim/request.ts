// Takes the CLI's own text out of a request. This comes before the request is composed, so what is on record is what was sent.
import type { StepBlock } from "../../db/tables/calls.ts";
import { isSummary } from "../../egress/conversation/compose.ts";
import { blocksOf, type RequestBody } from "../../egress/conversation/messages.ts";
import type { ModelRequest } from "../../egress/model-proxy.ts";
import { type Offered, trimDenial, trimNotes, trimPrompt, trimReminder, trimResult, trimSummary } from "./texts.ts";
import { trimTool } from "./tools.ts";

type Messages = RequestBody["messages"];

/** What the CLI leaves out by itself, if it is told to. */
export const TRIMMING_VARIABLES = {
  CLAUDE_CODE_ATTRIBUTION_HEADER: "0",
  CLAUDE_CODE_TOTAL_TOKENS_REMINDER: "off",
  CLAUDE_CODE_SILENT_TURN_REMINDER: "0",
};

/** A shell can write a request of any shape. What is not as the CLI writes it stays as it is, for the provider to refuse. */
export function trimRequest(request: ModelRequest): ModelRequest {
  const { body } = request;
  if (!Array.isArray(body?.messages)) return request;
  const tools = Array.isArray(body.tools) ? body.tools.map(trimTool) : undefined;
  const offered = new Set(tools?.map((tool) => tool?.name));
  const { system, ...rest } = body;
  const prompt = Array.isArray(system) ? trimBlocks(system, ({ text }) => trimPrompt(text, offered)) : system;
  const messages = trimMessages(body.messages, offered);
  const others = prompt?.length ? { ...body, system: prompt } : rest;
  return { ...request, body: { ...others, ...(tools && { tools }), messages } };
}

/** A message with nothing to trim stays the same object, since what is worked out from it is remembered. */
function trimMessages(messages: Messages, offered: Offered): Messages {
  const hasReminders = !messages.some((message) => message?.role === "system");
  const trimmed: Messages = [];
  let compacted = false;
  for (const [at, message] of messages.entries()) {
    const blocks = blocksOf(message?.content);
    const rest = trimResults(blocks, (text, isError) => {
      const said = isError ? trimDenial(text) : text;
      return hasReminders && compacted ? trimResult(said, offered) : said;
    });
    const content = trimBlocks(rest, (block, index) => {
      if (message.role === "system") return trimNotes(block.text, offered);
      if (at === 0 && isSummary(block)) {
        compacted = true;
        return trimSummary(block.text);
      }
      // The last block is the user's own, whatever it looks like.
      const mayRemind = hasReminders && message.role === "user" && index < blocks.length - 1;
      return mayRemind ? trimReminder(block.text, offered) : block.text;
    });
    if (content === blocks) trimmed.push(message);
    else if (content.length > 0 || "output_config" in message) trimmed.push({ ...message, content });
    else keepBreakpoint(blocks, trimmed);
  }
  return trimmed;
}

/** Without the blocks that are left empty. The same array if no text changes. */
function trimBlocks(
  blocks: StepBlock[],
  trim: (block: StepBlock & { text: string }, index: number) => string,
): StepBlock[] {
  if (!Array.isArray(blocks)) return blocks;
  const trimmed = blocks.flatMap((block, index) => {
    if (typeof block?.text !== "string") return [block];
    const text = trim({ ...block, text: block.text }, index);
    return text === block.text ? [block] : text ? [{ ...block, text }] : [];
  });
  return blocks.every((block, index) => block === trimmed[index]) ? blocks : trimmed;
}

/** The same array if no result changes. */
function trimResults(blocks: StepBlock[], trim: (text: string, isError: boolean) => string): StepBlock[] {
  if (!Array.isArray(blocks)) return blocks;
  const trimmed = blocks.map((block) => {
    if (block?.type !== "tool_result") return block;
    const whole = blocksOf(block.content as Messages[number]["content"]);
    const content = trimBlocks(whole, ({ text }) => trim(text, block.is_error === true));
    return content === whole ? block : { ...block, content };
  });
  return blocks.every((block, index) => block === trimmed[index]) ? blocks : trimmed;
}

/** Moves the prompt cache's breakpoint from a message that is left out to the one before. */
function keepBreakpoint(dropped: StepBlock[], earlier: Messages): void {
  const { cache_control } = dropped.at(-1) as StepBlock;
  const before = earlier.at(-1);
  const blocks = blocksOf(before?.content);
  if (!cache_control || !before || !Array.isArray(blocks) || blocks.length === 0) return;
  earlier.splice(-1, 1, { ...before, content: blocks.with(-1, { ...(blocks.at(-1) as StepBlock), cache_control }) });
}
