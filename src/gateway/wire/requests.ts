import { z } from "@hono/zod-openapi";
import type { RecordedRequest } from "../../sessions/log/recorded-requests.ts";

export const requestSchema = z
  .object({
    type: z.literal("recorded_request"),
    step: z.number().openapi({ description: "Counts a session's recorded requests from 1, across its threads." }),
    event_id: z.string().openapi({ description: "Its span.model_request_start event." }),
    thread_id: z.string().nullable().openapi({ description: "Null for the primary thread." }),
    kind: z.enum(["main", "subagent", "compaction", "other"]),
    model: z.string(),
    bytes: z.number(),
    kept: z.boolean().openapi({ description: "False if the session's limit left no room for its body." }),
    previous_step: z.number().nullable().openapi({ description: "The last kept step before it in its thread." }),
    error: z.string().nullable(),
    created_at: z.string(),
  })
  .openapi("RecordedRequest");

const changesSchema = z
  .object({ system: z.boolean(), tools: z.boolean(), first_new_message: z.number() })
  .openapi({ description: "What differs from previous_step. first_new_message is an index into messages." });

export const wholeRequestSchema = requestSchema
  .extend({
    changes: changesSchema,
    body: z.string().openapi({ description: "The JSON that the provider was sent, byte for byte." }),
  })
  .openapi("WholeRecordedRequest");

export function wireRequest(request: RecordedRequest): z.output<typeof requestSchema> {
  const { position: step, previous: previous_step, created_at, ...rest } = request;
  return { type: "recorded_request", step, ...rest, previous_step, created_at: created_at.toISOString() };
}

/** A moved breakpoint of the prompt cache is no change. */
export function changesBetween(before: string | undefined, now: string): z.output<typeof changesSchema> {
  const [old, body]: { system?: unknown; tools?: unknown; messages?: unknown[] }[] = [
    JSON.parse(before ?? "{}"),
    JSON.parse(now),
  ];
  const differ = (...pair: unknown[]): boolean =>
    new Set(pair.map((part) => JSON.stringify(part, (key, value) => (key === "cache_control" ? undefined : value))))
      .size > 1;
  const messages = Array.isArray(body?.messages) ? body.messages : [];
  const first = messages.findIndex((message, index) => differ(message, old?.messages?.[index]));
  return {
    system: differ(old?.system, body?.system),
    tools: differ(old?.tools ?? [], body?.tools ?? []),
    first_new_message: first < 0 ? messages.length : first,
  };
}
