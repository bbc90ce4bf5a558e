import type {
  BetaManagedAgentsSessionEvent,
  BetaManagedAgentsStreamSessionEvents,
} from "@anthropic-ai/sdk/resources/beta/sessions/events";
import { z } from "@hono/zod-openapi";
import { type EventBody, IMAGE_TYPES, type Preview, type StoredEvent } from "../../sessions/log/events.ts";
import { wireSpec } from "./agents.ts";
import { echoedThread, userConfirmation } from "./confirmations.ts";
import type { OWN_EVENT_TYPES } from "./event-types.ts";
import { reference, text } from "./fields.ts";

export const MAX_EVENTS_PER_SEND = 50;
export const MAX_BLOCKS = 100;
const MAX_TEXT = 500_000;
const EMPTY = "The message is empty. Send some text.";

// The provider refuses a blank block.
export const isBlank = (value: string): boolean => !/[^\p{White_Space}\ufeff]/u.test(value);
export const filledText = text(MAX_TEXT).refine(
  (value) => !isBlank(value),
  "The text is empty or only white space. Send some text.",
);

const textBlock = z.strictObject({ type: z.literal("text"), text: filledText });

const base64 = z.base64("Give the bytes in base64, with no prefix and no line breaks.").min(1);
const inlineImage = z.strictObject({ type: z.literal("base64"), media_type: z.enum(IMAGE_TYPES), data: base64 });
const fileSource = z.strictObject({ type: z.literal("file"), file_id: reference });
const imageBlock = z.strictObject({
  type: z.literal("image"),
  source: z.discriminatedUnion("type", [inlineImage, fileSource]),
});
const documentBlock = z.strictObject({
  type: z.literal("document"),
  source: z.discriminatedUnion("type", [
    z.strictObject({ type: z.literal("base64"), media_type: z.literal("application/pdf"), data: base64 }),
    z.strictObject({ type: z.literal("text"), media_type: z.literal("text/plain"), data: text(MAX_TEXT).min(1) }),
    fileSource,
  ]),
  title: text(500).nullable().optional(),
  context: text(MAX_TEXT).nullable().optional(),
});

const searchResult = z.strictObject({
  type: z.literal("search_result"),
  source: text(MAX_TEXT),
  title: text(MAX_TEXT),
  content: z.array(textBlock.extend({ text: z.string() })).max(MAX_BLOCKS),
  citations: z.strictObject({ enabled: z.boolean() }).default({ enabled: false }),
});

const clientResult = z
  .strictObject({
    type: z.literal("user.custom_tool_result"),
    custom_tool_use_id: reference,
    session_thread_id: echoedThread,
    content: z
      .array(
        z.discriminatedUnion("type", [textBlock.extend({ text: z.string() }), imageBlock, documentBlock, searchResult]),
      )
      .max(MAX_BLOCKS)
      .default([]),
    is_error: z.boolean().nullish().transform(Boolean),
  })
  .openapi("UserCustomToolResult");

const systemMessage = z
  .strictObject({ type: z.literal("system.message"), content: z.array(textBlock).min(1).max(MAX_BLOCKS) })
  .openapi("SystemMessage");

export const userMessage = z
  .strictObject({
    type: z.literal("user.message"),
    content: z
      .array(z.discriminatedUnion("type", [textBlock, imageBlock, documentBlock]))
      .min(1, EMPTY)
      .max(MAX_BLOCKS),
  })
  .openapi("UserMessage");

const userInterrupt = z
  .strictObject({
    type: z.literal("user.interrupt"),
    session_thread_id: reference
      .nullish()
      .describe("Stops only this thread. The turn goes on, unless it is the primary."),
  })
  .openapi("UserInterrupt");

export const userEvent = z
  .discriminatedUnion("type", [userMessage, userInterrupt, userConfirmation, clientResult, systemMessage])
  .transform((event) => {
    if (!("session_thread_id" in event)) return event;
    const { session_thread_id, ...rest } = event;
    return rest.type === "user.interrupt" && session_thread_id ? { ...rest, session_thread_id } : rest;
  });

export const eventSchema = z
  .object({
    id: z.string(),
    type: z.string(),
    processed_at: z.string().nullable().optional().describe("Null while a user event is queued."),
    actor: z.string().optional().describe("The user who sent a user event."),
  })
  .openapi("Event", { description: "The other fields depend on `type`, as in the Managed Agents API." });

/** Those that Managed Agents does not have. */
export type OwnEvent = Extract<EventBody, { type: (typeof OWN_EVENT_TYPES)[number] }> & {
  id: string;
  processed_at: string;
};

/** The return type has the compiler check every kind of event against the official client's. `thread` is whose stream it is for. */
export function wireEvent(
  { id, body, sender, processed_at, thread_id }: Omit<StoredEvent, "seq">,
  thread?: string,
): (BetaManagedAgentsSessionEvent | OwnEvent) & { actor?: string } {
  // Null only on a queued user event, where the client's types allow it.
  const processedAt = (processed_at?.toISOString() ?? null) as string;
  const fields =
    "agent" in body ? { ...body, agent: wireSpec(body.agent.id, body.agent.version, body.agent.spec) } : body;
  const from = thread_id && namesItsThread(body, thread !== undefined) ? { session_thread_id: thread_id } : {};
  return { id, ...fields, ...from, processed_at: processedAt, ...(sender && { actor: sender.user }) };
}

/** An answer does, and so does a call on the session's stream, where clients take one that names no thread for the agent's own. */
function namesItsThread(body: EventBody, onOwnStream: boolean): boolean {
  if (body.type === "user.tool_confirmation" || body.type === "user.custom_tool_result") return true;
  return !onOwnStream && ("evaluated_permission" in body || body.type === "agent.custom_tool_use");
}

export function wirePreview(preview: Preview): BetaManagedAgentsStreamSessionEvents {
  if (preview.kind === "start") return { type: "event_start", event: { type: preview.type, id: preview.id } };
  return {
    type: "event_delta",
    event_id: preview.id,
    delta: { type: "content_delta", index: 0, content: { type: "text", text: preview.text } },
  };
}
