// AG-UI's RunAgentInput. Its `context`, `state` and `forwardedProps` come from the page, and are not used.
import { z } from "@hono/zod-openapi";
import type { TextBlock } from "../../../sessions/log/events.ts";
import { validate } from "../../validate.ts";
import { decisionFields } from "../../wire/confirmations.ts";
import { type Ask, type Attachment, asText, clientId, contentOf, type Decision, offeredTools } from "../ask.ts";

const message = z.looseObject({ role: z.string() });

const payload = z.looseObject(
  {
    approved: z.boolean("Give true or false."),
    reason: decisionFields.deny_message,
    editedArgs: decisionFields.input,
    answers: decisionFields.answers,
  },
  "Give { approved: true } or { approved: false }.",
);

const resumed = z.discriminatedUnion(
  "status",
  [
    z.looseObject({ interruptId: z.string(), status: z.literal("resolved"), payload }),
    z.looseObject({ interruptId: z.string(), status: z.literal("cancelled") }),
  ],
  'Give a status of "resolved" or "cancelled".',
);

export const runInput = z
  .looseObject({
    threadId: clientId,
    runId: clientId,
    messages: z
      .array(message)
      .default([])
      .describe("Only a last message of the user's, and results of open calls, count."),
    tools: offeredTools.default([]),
    resume: z.array(resumed).nullish(),
  })
  .openapi("AgUiRunInput");

export type RunInput = z.output<typeof runInput>;

export const editsACall = ({ resume }: RunInput): boolean =>
  Boolean(resume?.some((entry) => entry.status === "resolved" && entry.payload.editedArgs));

const source = z.object({ type: z.enum(["data", "url", "file"]), value: z.string(), mimeType: z.string().optional() });
const userPart = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({
    type: z.enum(["image", "document"]),
    source,
    metadata: z.object({ filename: z.string().optional() }).nullish(),
  }),
]);
const asParts = (content: unknown): unknown =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;
const userMessage = z.object({ id: clientId, content: z.preprocess(asParts, z.array(userPart)) });

export function readRunInput({ threadId: chat, messages, tools, resume }: RunInput): Ask {
  const last = messages.findLast(({ role }) => ["user", "assistant", "tool"].includes(role));
  const said = last?.role === "user" ? validate(userMessage, last, "field") : undefined;
  return {
    chat,
    message: said && { id: said.id, content: contentOf(said.content.map(partOf)) },
    decisions: (resume ?? []).map((entry): Decision => {
      if (entry.status === "cancelled") return { approval: entry.interruptId, approved: false };
      const { approved, reason, editedArgs: input, answers } = entry.payload;
      return { approval: entry.interruptId, approved, reason: reason ?? undefined, input, answers };
    }),
    results: messages.flatMap(({ role, toolCallId: call, content, error }) =>
      role === "tool" && typeof call === "string"
        ? [{ call, text: asText(error || content), isError: Boolean(error) }]
        : [],
    ),
    tools,
  };
}

function partOf(part: z.output<typeof userPart>): TextBlock | Attachment {
  if (part.type === "text") return part;
  const { type, value, mimeType: mediaType } = part.source;
  return {
    type: "attachment",
    url: type === "data" ? `data:;base64,${value}` : value,
    mediaType,
    filename: part.metadata?.filename,
  };
}
