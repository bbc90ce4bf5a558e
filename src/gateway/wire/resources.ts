import type { BetaManagedAgentsDeployment } from "@anthropic-ai/sdk/resources/beta/deployments";
import type {
  BetaManagedAgentsFileResource,
  BetaManagedAgentsSessionResource,
} from "@anthropic-ai/sdk/resources/beta/sessions/resources";
import { z } from "@hono/zod-openapi";
import { MAX_INSTRUCTIONS } from "../../config/memory-stores.ts";
import type { FileResource, Resource, WantedResource } from "../../db/tables/resources.ts";
import { MEMORY } from "../../sessions/manage/attach-stores.ts";
import { MAX_RESOURCES, UPLOADS } from "../../sessions/manage/resources.ts";
import { reference, text } from "./fields.ts";

const fileResource = z.strictObject({
  type: z.literal("file"),
  file_id: reference,
  mount_path: z.string().nullish(),
});
const storeResource = z.strictObject({
  type: z.literal("memory_store"),
  memory_store_id: reference,
  access: z
    .enum(["read_write", "read_only"])
    .nullish()
    .transform((access) => access ?? "read_write"),
  instructions: text(MAX_INSTRUCTIONS).nullable().default(null),
});
export const resources = z.array(z.discriminatedUnion("type", [fileResource, storeResource])).max(MAX_RESOURCES);

export const addedResource = fileResource.extend({
  type: z.literal("file", "Only a file can be added. Attach a memory store when you create the session."),
});

export function wireFile({ id, file_id, path, created_at }: FileResource): BetaManagedAgentsFileResource {
  return { id, type: "file", file_id, mount_path: UPLOADS + path, created_at, updated_at: created_at };
}

export function wireResource(resource: Resource): BetaManagedAgentsSessionResource {
  if (resource.type !== "memory_store") return wireFile(resource);
  const { folder, per: _, ...shown } = resource;
  return { ...shown, mount_path: MEMORY + folder };
}

export function wireWanted(wanted: WantedResource): BetaManagedAgentsDeployment["resources"][number] {
  if (wanted.type === "memory_store") return wanted;
  return { type: "file", file_id: wanted.file_id, mount_path: wanted.mount_path ?? null };
}
