import type {
  BetaEnvironment,
  BetaEnvironmentDeleteResponse,
} from "@anthropic-ai/sdk/resources/beta/environments/environments";
import { z } from "@hono/zod-openapi";
import type { RecordBodies } from "../../db/tables/records.ts";
import { parseHostPattern } from "../../net/hosts.ts";
import { patchMetadata } from "../../sessions/manage/metadata.ts";
import { createRecord, type Stored, updateRecord } from "../../tenants/records.ts";
import { Collection, fixedRecord, timesOf } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import type { Route } from "../route.ts";
import type { Services } from "../services.ts";
import { given, metadata, metadataPatch, text } from "../wire/fields.ts";

type Network = Pick<RecordBodies["environment"], "hosts" | "allowMcp">;

const UNRESTRICTED: Network = { hosts: "any", allowMcp: true };
const NO_PACKAGES = { apt: [], cargo: [], gem: [], go: [], npm: [], pip: [] };

const none = z
  .array(z.string())
  .max(0, "Packages are not installed here. The operator can install programs on the workers.")
  .nullish();
const host = text(255)
  .trim()
  .refine(parseHostPattern, 'Give a host such as "api.example.com" or "*.example.com", with no scheme or path.');
const networking = z
  .discriminatedUnion("type", [
    z.strictObject({ type: z.literal("unrestricted") }),
    z.strictObject({
      type: z.literal("limited"),
      allowed_hosts: z.array(host).max(100).nullish(),
      allow_mcp_servers: z.boolean().nullish(),
      allow_package_managers: z
        .literal(false, "This is not supported. List your registries in allowed_hosts.")
        .nullish(),
    }),
  ])
  .transform(
    (net): Network =>
      net.type === "unrestricted"
        ? UNRESTRICTED
        : { hosts: net.allowed_hosts ?? [], allowMcp: net.allow_mcp_servers ?? false },
  );

const fields = z.strictObject({
  name: text(256).min(1),
  description: text(1024).nullish(),
  scope: z.literal("organization").nullish(),
  config: z
    .strictObject({
      type: z.literal("cloud"),
      networking: networking.nullish(),
      packages: z
        .strictObject({
          type: z.literal("packages").optional(),
          apt: none,
          cargo: none,
          gem: none,
          go: none,
          npm: none,
          pip: none,
        })
        .nullish(),
    })
    .nullish(),
});

function wire(record: Stored<"environment">): BetaEnvironment {
  const { name, description, metadata, hosts, allowMcp } = record.body;
  const networking =
    hosts === "any"
      ? ({ type: "unrestricted" } as const)
      : ({
          type: "limited",
          allowed_hosts: hosts,
          allow_mcp_servers: allowMcp,
          allow_package_managers: false,
        } as const);
  return {
    id: record.id,
    type: "environment",
    name,
    description,
    metadata,
    config: { type: "cloud", networking, packages: NO_PACKAGES },
    ...timesOf(record),
  };
}

const DEFAULT = fixedRecord("environment", "default", {
  name: "default",
  description: "An agent of the config has its own network here, and any other has none.",
  metadata: {},
  hosts: [],
  allowMcp: true,
});

export function environmentRoutes({ audit }: Services): Route[] {
  const environments = new Collection(audit, {
    kind: "environment",
    path: "/v1/environments",
    wire,
    fixed: () => [DEFAULT],
  });
  return [
    environments.create(
      jsonBody(fields.extend({ metadata })),
      ({ tx, principal, body: { name, description = null, metadata, config } }) =>
        createRecord(tx, principal.tenant, "environment", {
          body: { name, description, metadata, ...(config?.networking ?? UNRESTRICTED) },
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
            ...given({ name: name ?? undefined, description }),
            ...config?.networking,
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
