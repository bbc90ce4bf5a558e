import type { BetaManagedAgentsMemory } from "@anthropic-ai/sdk/resources/beta/memory-stores/memories";
import type {
  BetaManagedAgentsActor,
  BetaManagedAgentsMemoryVersion,
} from "@anthropic-ai/sdk/resources/beta/memory-stores/memory-versions";
import { z } from "@hono/zod-openapi";
import type { Memory, Version } from "../../workspace/memory/memories.ts";
import { pageQuery } from "./paging.ts";

const FULL_PAGE = 20;

type View = "basic" | "full";

export const viewQuery = (otherwise: View): z.ZodObject<{ view: z.ZodType<View> }> =>
  z.object({ view: z.enum(["basic", "full"]).default(otherwise) });

export const pageLength = ({ view, limit }: { view: View; limit: number }): number =>
  view === "full" ? Math.min(limit, FULL_PAGE) : limit;

export const hash = z
  .string()
  .regex(/^[0-9a-f]{64}$/i, "Give a content_sha256: 64 hexadecimal characters.")
  .toLowerCase();

export const createBody = z.strictObject({ path: z.string(), content: z.string().nullable() });

export const updateBody = z.strictObject({
  path: z.string().nullish(),
  content: z.string().nullish(),
  precondition: z.strictObject({ type: z.literal("content_sha256"), content_sha256: hash }).nullish(),
});

export const pathCursor = (path: string): string => `page_${Buffer.from(path).toString("base64url")}`;

export const listQuery = viewQuery("basic").extend({
  limit: pageQuery.shape.limit,
  page: z
    .string()
    .transform((cursor) => Buffer.from(cursor.slice("page_".length), "base64url").toString())
    .refine(
      (path) => /^\/[^\0]+$/.test(path),
      "This is not a page cursor. Pass next_page from the last answer, unchanged.",
    )
    .optional(),
  path_prefix: z
    .string()
    .regex(/^\/(.*\/)?$/s, 'Give a folder that starts and ends with "/", such as /notes/.')
    .normalize("NFC")
    .default("/"),
  depth: z.coerce.number().int().min(0).max(1).default(0),
  // Earlier clients ask for the only order that there is.
  order_by: z.literal("path").optional(),
  order: z.literal("asc").optional(),
});

export function wireMemory(memory: Memory, view: View): BetaManagedAgentsMemory {
  return {
    id: memory.memory_id,
    type: "memory",
    memory_store_id: memory.store_id,
    memory_version_id: memory.id,
    path: memory.path,
    content: view === "full" ? memory.content : null,
    content_sha256: memory.sha256,
    content_size_bytes: memory.size,
    created_at: memory.memory_created_at.toISOString(),
    updated_at: memory.created_at.toISOString(),
  };
}

function wireActor(user_id: string, api_key_id: string | null, session_id?: string | null): BetaManagedAgentsActor {
  if (session_id) return { type: "session_actor", session_id };
  return api_key_id ? { type: "api_actor", api_key_id } : { type: "user_actor", user_id };
}

/** The client's type leaves out the null that its own description gives `redacted_by`. */
export function wireVersion(
  version: Version,
  view: View,
): Omit<BetaManagedAgentsMemoryVersion, "redacted_by"> & { redacted_by: BetaManagedAgentsActor | null } {
  const { id, memory_id, operation, path, redacted_user_id } = version;
  return {
    id,
    type: "memory_version",
    memory_store_id: version.store_id,
    memory_id,
    operation,
    path,
    content: view === "full" ? version.content : null,
    content_sha256: version.sha256,
    content_size_bytes: version.size,
    created_at: version.created_at.toISOString(),
    created_by: wireActor(version.user_id, version.api_key_id, version.session_id),
    redacted_at: version.redacted_at?.toISOString() ?? null,
    redacted_by: redacted_user_id === null ? null : wireActor(redacted_user_id, version.redacted_key_id),
  };
}
