import type {
  BetaEnvironment,
  BetaEnvironmentDeleteResponse,
} from "@anthropic-ai/sdk/resources/beta/environments/environments";
import { z } from "@hono/zod-openapi";
import { checkRegistries } from "../../agents/registries.ts";
import { patchMetadata } from "../../sessions/manage/metadata.ts";
import { createRecord, type Stored, updateRecord } from "../../tenants/records.ts";
import { Collection, fixedRecord, timesOf } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import type { Route } from "../route.ts";
import type { Services } from "../services.ts";
import { configured, environmentConfig, UNRESTRICTED, wireConfig } from "../wire/environments.ts";
import { given, metadata, metadataPatch, text } from "../wire/fields.ts";

const fields = z.strictObject({
  name: text(256).min(1),
  description: text(1024).nullish(),
  scope: z.literal("organization").nullish(),
  config: environmentConfig.nullish(),
});

function wire(record: Stored<"environment">): BetaEnvironment {
  const { name, description, metadata } = record.body;
  const config = wireConfig(record.body);
  return { id: record.id, type: "environment", name, description, metadata, config, ...timesOf(record) };
}

const DEFAULT = fixedRecord("environment", "default", {
  name: "default",
  description: "An agent of the config has its own network here, and any other has none.",
  metadata: {},
  hosts: [],
  allowMcp: true,
});

export function environmentRoutes({ audit, catalog }: Services): Route[] {
  const environments = new Collection(audit, {
    kind: "environment",
    path: "/v1/environments",
    wire,
    fixed: () => [DEFAULT],
  });
  const settle: typeof configured = (before, config) => {
    checkRegistries(catalog, config?.packages ?? {});
    return configured(before, config);
  };
  return [
    environments.create(
      jsonBody(fields.extend({ metadata })),
      ({ tx, principal, body: { name, description = null, metadata, config } }) =>
        createRecord(tx, principal.tenant, "environment", {
          body: { name, description, metadata, ...settle(UNRESTRICTED, config) },
        }),
    ),
    environments.list(),
    environments.retrieve(),
    environments.update(
      fields.extend({ name: fields.shape.name.nullish(), metadata: metadataPatch }),
      (record, { tx, body: { name, description, metadata, config } }) =>
        updateRecord(tx, record, {
          body: {
            ...record.body,
            ...settle(record.body, config),
            ...given({ name: name ?? undefined, description }),
            metadata: patchMetadata(record.body.metadata, metadata),
          },
        }),
    ),
    environments.archive(),
    environments.delete(
      ({ id }): BetaEnvironmentDeleteResponse => ({ id, environment_id: id, type: "environment_deleted" }),
    ),
  ];
}
