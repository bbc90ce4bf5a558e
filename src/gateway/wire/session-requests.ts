import { z } from "@hono/zod-openapi";
import { agentParts, overridesOf } from "./agent-requests.ts";
import { MAX_EVENTS_PER_SEND, userMessage } from "./events.ts";
import { identifier, metadata, metadataPatch, reference, text } from "./fields.ts";
import { resources } from "./resources.ts";

const title = text(1000).nullable().optional();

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
  id: reference,
  version: z.int32().min(1).optional(),
});
const withOverrides = agentReference.extend({ type: z.literal("agent_with_overrides"), ...agentParts });

/** An id is widened to a reference first, so that a faulty reference gets its own message and not a union's. */
const widen = (value: unknown): unknown => (typeof value === "string" ? { type: "agent", id: value } : value);
const AGENT_DOC = {
  type: ["string" as const, "object" as const],
  description: 'An agent\'s id, or `{ "type": "agent", "id": ID, "version": N }`.',
};

export const plainAgent = z
  .preprocess(widen, agentReference)
  .transform(({ id, version }) => ({ id, version }))
  .openapi(AGENT_DOC);

const agent = z
  .preprocess(widen, z.discriminatedUnion("type", [agentReference, withOverrides]))
  .transform((given) => ({
    id: given.id,
    version: given.version,
    overrides: given.type === "agent" ? {} : overridesOf(given),
  }))
  .openapi(AGENT_DOC);

export const vaultIds = z.array(reference).max(50);
export const initialEvents = z.array(z.discriminatedUnion("type", [userMessage])).max(MAX_EVENTS_PER_SEND);

export const asyncTools = z
  .strictObject({ type: z.enum(["enabled", "disabled"]) })
  .transform(({ type }) => type === "enabled")
  .optional();

export const createSessionBody = z.strictObject({
  agent,
  environment_id: reference.default("default"),
  title,
  budget,
  team: identifier(128).nullish(),
  metadata,
  resources: resources.default([]),
  vault_ids: vaultIds.default([]),
  initial_events: initialEvents.default([]),
  async_tools: asyncTools,
});

export const updateSessionBody = z.strictObject({
  title,
  budget,
  metadata: metadataPatch,
  vault_ids: vaultIds.optional(),
});
