import type { BetaManagedAgentsFileResource } from "@anthropic-ai/sdk/resources/beta/sessions/resources";
import { z } from "@hono/zod-openapi";
import type { Resource } from "../../db/tables/resources.ts";
import { MAX_RESOURCES, UPLOADS } from "../../sessions/manage/resources.ts";
import { reference } from "./fields.ts";

export const fileResource = z.strictObject({
  type: z.literal("file"),
  file_id: reference,
  mount_path: z.string().nullish(),
});
export const resources = z.array(z.discriminatedUnion("type", [fileResource])).max(MAX_RESOURCES);

export function wireResource({ id, file_id, path, created_at }: Resource): BetaManagedAgentsFileResource {
  return { id, type: "file", file_id, mount_path: UPLOADS + path, created_at, updated_at: created_at };
}
