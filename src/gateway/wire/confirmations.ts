import { z } from "@hono/zod-openapi";
import { fewKeys, reference, text } from "./fields.ts";

const MAX_MESSAGE = 10_000;
const MAX_ANSWERS = 100;

/** What a person can decide, on either route. */
export const decisionFields = {
  result: z.enum(["allow", "deny"]),
  deny_message: text(MAX_MESSAGE).nullable().optional(),
  interrupt: z.boolean().optional().describe("With deny: also end the turn."),
  input: z.record(z.string(), z.unknown()).optional().describe("With allow: the input, or just its edited fields."),
  remember: z
    .enum(["input", "suggested", "tool"])
    .optional()
    .describe("With allow: make a grant that covers this much."),
  revision: z
    .int()
    .min(1)
    .optional()
    .describe("The approval's, as you read it. If the input has been edited since, an allow is refused."),
  messages_seen: z
    .int()
    .min(0)
    .optional()
    .describe("The approval's `conversation.messages_since`, as you read it. If it has grown, an allow is refused."),
  answers: fewKeys(MAX_ANSWERS, z.record(z.string(), text(MAX_MESSAGE)))
    .optional()
    .describe("For ask_user: each answer under its question."),
};

/** Programs send it back from the request. The call's id is what decides where an answer goes. */
export const echoedThread = reference.nullish().describe("Ignored.");

export const userConfirmation = z
  .strictObject({
    type: z.literal("user.tool_confirmation"),
    tool_use_id: z.string().regex(/^[\w-]{1,200}$/, "Give the id of a tool-use event."),
    session_thread_id: echoedThread,
    ...decisionFields,
  })
  .openapi("UserToolConfirmation");

/** Whether a decision edits its call. A rounded id or amount would run a call that nobody approved. */
export const hasEdit = (decision: object): boolean => "input" in decision;
