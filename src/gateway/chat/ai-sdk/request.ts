// What `useChat` sends.
import { z } from "@hono/zod-openapi";
import { Refusal } from "../../../db/refusal.ts";
import type { TextBlock } from "../../../sessions/log/events.ts";
import { validate } from "../../validate.ts";
import { type Ask, type Attachment, asText, clientId, contentOf, offeredTools } from "../ask.ts";

const part = z.looseObject({ type: z.string() });
const message = z.looseObject({ id: z.string().optional(), role: z.string(), parts: z.array(part).default([]) });

export const chatRequest = z
  .looseObject({
    id: clientId.describe("The chat's id."),
    messages: z
      .array(message)
      .optional()
      .describe("Only a last message of the user's, and answers to open calls, count."),
    message: message.optional().describe("In place of `messages`: just the last."),
    messageId: z.string().nullish().describe("The assistant's message that goes on. Default: the last."),
    tools: z
      .record(z.string(), z.looseObject({}))
      .optional()
      .describe("The page's own, by name: `description` and `parameters`."),
  })
  .refine(({ messages, message: last }) => messages ?? last, "The body has no messages. Send them as `messages`.")
  .openapi("AiSdkRequest");

type UiPart = z.output<typeof part>;

const userPart = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({
    type: z.literal("file"),
    url: z.string(),
    mediaType: z.string().optional(),
    filename: z.string().optional(),
  }),
]);
const toolPart = z.object({
  toolCallId: clientId,
  state: z.string(),
  providerExecuted: z.boolean().optional(),
  output: z.unknown().optional(),
  errorText: z.string().optional(),
  approval: z.object({ id: z.string(), approved: z.boolean().optional(), reason: z.string().nullish() }).optional(),
});
export type ToolPart = z.output<typeof toolPart>;

export interface AiSdkAsk extends Ask {
  /** The tool calls of the message that the client goes on with, and the first of its last step that it has answered. */
  continued: { calls: ToolPart[]; answered: ToolPart | undefined };
}

export function readRequest({
  id: chat,
  messages = [],
  message: only,
  messageId,
  tools,
}: z.output<typeof chatRequest>): AiSdkAsk {
  const all = (only ? [...messages, only] : messages).filter(({ role }) => role === "user" || role === "assistant");
  const last = all.at(-1);
  const calls = all.flatMap(({ role, parts }) => (role === "assistant" ? toolPartsIn(parts) : []));
  const goesOn = (messageId && all.find(({ id, role }) => id === messageId && role === "assistant")) || last;
  const parts = goesOn?.role === "assistant" ? goesOn.parts : [];
  const lastStep = toolPartsIn(parts.slice(parts.findLastIndex(({ type }) => type === "step-start") + 1));
  return {
    chat,
    message: last?.role === "user" && goesOn === last ? userMessage(last) : undefined,
    decisions: calls.flatMap(({ state, approval }) =>
      state === "approval-responded" && approval?.approved !== undefined
        ? [{ approval: approval.id, approved: approval.approved, reason: approval.reason ?? undefined }]
        : [],
    ),
    results: calls.filter(hasResult).map(({ toolCallId: call, state, output, errorText }) => ({
      call,
      text: asText(state === "output-error" ? errorText : output),
      isError: state === "output-error",
    })),
    tools:
      tools &&
      validate(
        offeredTools,
        Object.entries(tools).map(([name, tool]) => ({ ...tool, name })),
        "field",
      ),
    continued: {
      calls: toolPartsIn(parts),
      answered: lastStep.find((each) => each.state === "approval-responded" || hasResult(each)),
    },
  };
}

const hasResult = ({ state, providerExecuted }: ToolPart): boolean =>
  !providerExecuted && (state === "output-available" || state === "output-error");

function toolPartsIn(parts: readonly UiPart[]): ToolPart[] {
  return parts.flatMap((each) => ("toolCallId" in each ? [validate(toolPart, each, "field")] : []));
}

function userMessage({ id, parts }: z.output<typeof message>): Ask["message"] {
  if (parts.length === 0)
    throw new Refusal(
      "invalid",
      'The message has no parts. Send its text as "parts": [{ "type": "text", "text": "Hi" }].',
    );
  // An app's own data parts are for its page.
  const said = parts.filter(({ type }) => !type.startsWith("data-"));
  const checked = validate(z.object({ id: clientId, parts: z.array(userPart) }), { id, parts: said }, "field");
  const content = checked.parts.map((each): TextBlock | Attachment =>
    each.type === "text" ? each : { ...each, type: "attachment" },
  );
  return { id: checked.id, content: contentOf(content) };
}
