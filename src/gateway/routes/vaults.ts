import type {
  BetaManagedAgentsDeletedVault,
  BetaManagedAgentsVault,
} from "@anthropic-ai/sdk/resources/beta/vaults/vaults";
import { z } from "@hono/zod-openapi";
import { patchMetadata } from "../../sessions/manage/metadata.ts";
import { createRecord, type Stored, updateRecord } from "../../tenants/records.ts";
import { Collection, timesOf } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import type { Route } from "../route.ts";
import type { Services } from "../services.ts";
import { metadata, metadataPatch, text } from "../wire/fields.ts";

import { credentialRoutes } from "./credentials.ts";

const name = text(255).min(1);

function wireVault(record: Stored<"vault">): BetaManagedAgentsVault {
  return { id: record.id, type: "vault", ...record.body, ...timesOf(record) };
}

export function vaultRoutes(services: Services): Route[] {
  const vaults = new Collection(services.audit, { kind: "vault", path: "/v1/vaults", wire: wireVault });
  return [
    vaults.create(jsonBody(z.strictObject({ display_name: name, metadata })), ({ tx, principal, body }) =>
      createRecord(tx, principal.tenant, "vault", { body }),
    ),
    vaults.list(),
    vaults.retrieve(),
    vaults.update(z.strictObject({ display_name: name.nullish(), metadata: metadataPatch }), (vault, { tx, body }) =>
      updateRecord(tx, vault, {
        body: {
          display_name: body.display_name ?? vault.body.display_name,
          metadata: patchMetadata(vault.body.metadata, body.metadata),
        },
      }),
    ),
    vaults.archive(),
    vaults.delete(({ id }): BetaManagedAgentsDeletedVault => ({ id, vault_id: id, type: "vault_deleted" })),

    ...credentialRoutes(services),
  ];
}
