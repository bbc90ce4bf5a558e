// What a front end's request asks for, whichever protocol it speaks. Nothing else in the request has any effect.
import { z } from "@hono/zod-openapi";
import { Refusal } from "../../db/refusal.ts";
import type { ToolSpec } from "../../db/tables/records.ts";
import type { TextBlock } from "../../sessions/log/events.ts";
import { MAX_BODY_BYTES } from "../json-body.ts";
import { parseWithin } from "../parse-json.ts";
import { validate } from "../validate.ts";
import { toolName } from "../wire/agent-requests.ts";
import { filledText, isBlank, MAX_BLOCKS } from "../wire/events.ts";
import { distinct, identifier, text } from "../wire/fields.ts";

/** A front end sends its whole conversation each time, with its files and all that tools have returned and shown. */
export const CHAT_BODY = {
  maxBytes: 32 * 2 ** 20,
  parse: (bytes: Uint8Array): unknown => parseWithin(bytes, { depth: 256, values: 1_000_000 }),
};
const MAX_TOOLS = 128;

export const clientId = identifier(256);

/** `url` is a data URL, or that of a file which was uploaded here. */
export interface Attachment {
  type: "attachment";
  url: string;
  mediaType?: string | undefined;
  filename?: string | undefined;
}

export interface Decision {
  approval: string;
  approved: boolean;
  /** Why not, or else the answer to the agent's question. */
  reason?: string | undefined;
  input?: Record<string, unknown> | undefined;
  answers?: Record<string, string> | undefined;
}

export interface Ask {
  chat: string;
  /** The last message, if it is the user's. The chat may have it already. */
  message: { id: string; content: (TextBlock | Attachment)[] } | undefined;
  /** These count only for what is open now. */
  decisions: Decision[];
  results: { call: string; text: string; isError: boolean }[];
  /** Undefined leaves them as they are. */
  tools: ToolSpec["client"] | undefined;
}

const offeredTool = z
  .looseObject({ name: toolName, description: text(10_000).default(""), parameters: z.looseObject({}).nullish() })
  .transform(({ name, description, parameters }): ToolSpec["client"][number] => ({
    name,
    description,
    schema: { ...parameters, type: "object" },
    ask: false,
  }));

export const offeredTools = distinct(offeredTool, MAX_TOOLS, ({ name }) => name);

/** A front end sends an empty text along with a file. */
export function contentOf(parts: readonly (TextBlock | Attachment)[]): (TextBlock | Attachment)[] {
  const content = parts.filter((part) => part.type !== "text" || !isBlank(part.text));
  for (const part of content) if (part.type === "text") validate(filledText, part.text, "field");
  if (content.length === 0) throw new Refusal("invalid", "The message is empty. Send some text, or a file.");
  if (content.length > MAX_BLOCKS)
    throw new Refusal("invalid", `A message has ${MAX_BLOCKS} parts at most. Send fewer.`);
  if (!fitsAnEvent(content.filter(({ type }) => type === "text")))
    throw new Refusal("too_large", `A message has ${EVENT_LIMIT} of text at most. Send the text as a file.`);
  return content;
}

/** No event is larger than the plain API can make one. */
export const fitsAnEvent = (value: unknown): boolean => Buffer.byteLength(JSON.stringify(value)) <= MAX_BODY_BYTES;
export const EVENT_LIMIT = `${MAX_BODY_BYTES / 2 ** 20} MiB`;

export const asText = (output: unknown): string =>
  typeof output === "string" ? output : (JSON.stringify(output) ?? "");
