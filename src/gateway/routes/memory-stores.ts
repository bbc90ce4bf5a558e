import type {
  BetaManagedAgentsDeletedMemoryStore,
  BetaManagedAgentsMemoryStore,
} from "@anthropic-ai/sdk/resources/beta/memory-stores/memory-stores";
import { z } from "@hono/zod-openapi";
import type { Audit } from "../../audit/audit.ts";
import { MAX_DESCRIPTION } from "../../config/memory-stores.ts";
import { notify } from "../../db/notices.ts";
import { patchMetadata } from "../../sessions/manage/metadata.ts";
import { createRecord, type Stored, updateRecord } from "../../tenants/records.ts";
import { emitWebhook, WEBHOOK_EVENTS } from "../../tenants/webhooks.ts";
import { removalTopic } from "../../workspace/memory/change-store.ts";
import { Collection, timesOf } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import type { Route } from "../route.ts";
import type { Services } from "../services.ts";
import { metadata, metadataPatch, text } from "../wire/fields.ts";
import { memoryRoutes } from "./memories.ts";
import { memoryVersionRoutes } from "./memory-versions.ts";

const name = text(255).regex(/^\P{Cc}+$/u, "Give a name that is not empty and has no control character.");
const description = text(MAX_DESCRIPTION);

function wireStore(record: Stored<"memory_store">): BetaManagedAgentsMemoryStore & { user: string | null } {
  return { id: record.id, type: "memory_store", ...record.body, user: record.user_id, ...timesOf(record) };
}

export function memoryStoreRoutes({ audit }: Services): Route[] {
  // The webhooks have the names of the audit log's actions.
  const announce: Audit = async (tx, entry) => {
    await audit(tx, entry);
    const type = WEBHOOK_EVENTS.find((event) => event === entry.action);
    if (type) await emitWebhook(tx, entry.tenant, { type, id: String(entry.details?.memory_store_id) });
  };
  const stores = new Collection(announce, {
    kind: "memory_store",
    path: "/v1/memory_stores",
    forUsers: true,
    wire: wireStore,
  });
  return [
    stores.create(
      jsonBody(z.strictObject({ name, description: description.default(""), metadata })),
      ({ tx, principal: { tenant, user, via }, body }) =>
        createRecord(tx, tenant, "memory_store", { body, user_id: via === undefined ? undefined : user }),
    ),
    stores.list({ user: z.string().optional() }, ({ user }) => ({ user })),
    stores.retrieve(),
    stores.update(
      z.strictObject({ name: name.nullish(), description: description.nullish(), metadata: metadataPatch }),
      (store, { tx, body }) =>
        updateRecord(tx, store, {
          body: {
            name: body.name ?? store.body.name,
            description: body.description ?? store.body.description,
            metadata: patchMetadata(store.body.metadata, body.metadata),
          },
        }),
    ),
    stores.archive(),
    stores.delete(async ({ id }, tx): Promise<BetaManagedAgentsDeletedMemoryStore> => {
      await notify(tx, removalTopic(id));
      return { id, type: "memory_store_deleted" };
    }),
    ...memoryRoutes(stores, audit),
    ...memoryVersionRoutes(stores, audit),
  ];
}
