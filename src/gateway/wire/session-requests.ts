import { z } from "@hono/zod-openapi";
import { MAX_METADATA_PAIRS } from "../../sessions/update-session.ts";
import { MAX_EVENTS_PER_SEND, userMessage } from "./events.ts";
import { identifier, pairs, text } from "./fields.ts";
import { createdAtQuery, pageQuery } from "./paging.ts";
import { sessionStatus } from "./sessions.ts";

const title = text(1000).nullable().optional();
const metadataValue = text(512);

/** Gives cents. */
export const budget = z
  .strictObject({
    type: z.literal("limit"),
    max_list_cost: z.strictObject({
      amount: z.string().regex(/^[1-9]\d{0,7}$/, 'Give whole cents as text, from "1" to "99999999": "2500" is $25.'),
      currency: z.literal("USD"),
    }),
  })
  .transform(({ max_list_cost }) => Number(max_list_cost.amount))
  .nullish();

const agentReference = z.strictObject({
  type: z.literal("agent"),
  id: z.string(),
  version: z.int32().min(1).optional(),
});

/** An id is widened to a reference first, so that a faulty reference gets its own message and not a union's. */
const agent = z
  .preprocess((value) => (typeof value === "string" ? { type: "agent", id: value } : value), agentReference)
  .openapi({
    type: ["string", "object"],
    description: 'An agent\'s id, or `{ "type": "agent", "id": ID, "version": N }`.',
  });

export const createSessionBody = z.strictObject({
  agent,
  environment_id: z.string().default("default"),
  title,
  budget,
  team: identifier(128).nullish(),
  metadata: pairs(MAX_METADATA_PAIRS, metadataValue).default({}),
  initial_events: z
    .array(z.discriminatedUnion("type", [userMessage]))
    .max(MAX_EVENTS_PER_SEND)
    .default([]),
});

export const updateSessionBody = z.strictObject({
  title,
  budget,
  // One patch may delete every key and set as many new ones.
  metadata: pairs(2 * MAX_METADATA_PAIRS, metadataValue.nullable())
    .nullable()
    .optional(),
});

export const listSessionsQuery = z.object({
  ...pageQuery.shape,
  ...createdAtQuery.shape,
  agent_id: z.string().optional(),
  agent_version: z.coerce
    .number()
    .int()
    .min(1)
    .max(2 ** 31 - 1)
    .optional(),
  "statuses[]": z.array(sessionStatus).optional(),
  include_archived: z.stringbool().optional().openapi({ type: "boolean" }),
  deployment_id: z.string().optional(),
  memory_store_id: z.string().optional(),
});
