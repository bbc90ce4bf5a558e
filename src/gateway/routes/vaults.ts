import type {
  BetaManagedAgentsCredential,
  BetaManagedAgentsDeletedCredential,
} from "@anthropic-ai/sdk/resources/beta/vaults/credentials";
import type {
  BetaManagedAgentsDeletedVault,
  BetaManagedAgentsVault,
} from "@anthropic-ai/sdk/resources/beta/vaults/vaults";
import { z } from "@hono/zod-openapi";
import { Refusal } from "../../db/refusal.ts";
import { patchMetadata } from "../../sessions/manage/metadata.ts";
import { openSecrets, type Secrets, serverTag } from "../../tenants/credentials.ts";
import { createRecord, type Stored, selectRecords, updateRecord } from "../../tenants/records.ts";
import { Collection, timesOf } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import type { Route } from "../route.ts";
import type { Services } from "../services.ts";
import { given, metadata, metadataPatch, text, webUrl } from "../wire/fields.ts";

const name = text(255).min(1);
const token = z
  .string()
  .trim()
  .regex(/^[!-~]{1,16384}$/, "Give the token alone, in printable ASCII with no spaces.");
const time = z.iso.datetime({ offset: true }).nullish();
const withSecret = z.enum(["client_secret_basic", "client_secret_post"]);

const createCredential = z.strictObject({
  display_name: name.nullish(),
  metadata,
  auth: z.discriminatedUnion("type", [
    z.strictObject({ type: z.literal("static_bearer"), mcp_server_url: webUrl, token }),
    z.strictObject({
      type: z.literal("mcp_oauth"),
      mcp_server_url: webUrl,
      access_token: token,
      expires_at: time,
      refresh: z
        .strictObject({
          client_id: text(1024),
          refresh_token: token,
          token_endpoint: webUrl,
          scope: text(8192).nullish(),
          resource: text(2048).nullish(),
          token_endpoint_auth: z.discriminatedUnion("type", [
            z.strictObject({ type: z.literal("none") }),
            z.strictObject({ type: withSecret, client_secret: text(1024) }),
          ]),
        })
        .nullish(),
    }),
  ]),
});

const updateCredential = z.strictObject({
  display_name: name.nullish(),
  metadata: metadataPatch,
  auth: z
    .discriminatedUnion("type", [
      z.strictObject({ type: z.literal("static_bearer"), token: token.nullish() }),
      z.strictObject({
        type: z.literal("mcp_oauth"),
        access_token: token.nullish(),
        expires_at: time,
        refresh: z
          .strictObject({
            refresh_token: token.nullish(),
            scope: text(8192).nullish(),
            token_endpoint_auth: z.strictObject({ type: withSecret, client_secret: text(1024).nullish() }).optional(),
          })
          .nullish(),
      }),
    ])
    .optional(),
});

function wireVault(record: Stored<"vault">): BetaManagedAgentsVault {
  return { id: record.id, type: "vault", ...record.body, ...timesOf(record) };
}

function wireCredential(record: Stored<"credential">): BetaManagedAgentsCredential {
  const { display_name, metadata, type, url: mcp_server_url, expires_at, refresh } = record.body;
  const wireRefresh = ({
    method,
    ...rest
  }: NonNullable<typeof refresh>): typeof rest & { token_endpoint_auth: { type: typeof method } } => ({
    ...rest,
    token_endpoint_auth: { type: method },
  });
  const auth =
    type === "static_bearer"
      ? { type, mcp_server_url }
      : { type, mcp_server_url, expires_at, refresh: refresh && wireRefresh(refresh) };
  return {
    id: record.id,
    type: "vault_credential",
    vault_id: record.parent_id as string,
    display_name,
    metadata,
    auth,
    ...timesOf(record),
  };
}

export function vaultRoutes({ audit, cipher }: Services): Route[] {
  const vaults = new Collection(audit, { kind: "vault", path: "/v1/vaults", wire: wireVault });
  const credentials = new Collection(audit, {
    kind: "credential",
    parent: "vault",
    path: "/v1/vaults/{vault_id}/credentials",
    wire: wireCredential,
  });
  const seal = (tenant: string, secrets: Secrets): string => cipher.seal(tenant, JSON.stringify(secrets));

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

    credentials.create(
      jsonBody(createCredential),
      async ({ tx, principal: { tenant }, parent, body: { auth, display_name = null, metadata } }) => {
        const tags = [serverTag(auth.mcp_server_url)];
        if (await selectRecords(tx, tenant, "credential", { parent: parent?.id, tags }).executeTakeFirst()) {
          throw new Refusal(
            "conflict",
            "This vault already has a credential for that server. Update it, or archive it first.",
          );
        }
        const oauth = auth.type === "mcp_oauth" ? auth : undefined;
        const {
          refresh_token,
          token_endpoint_auth: client,
          client_id = "",
          token_endpoint = "",
          scope = null,
          resource = null,
        } = oauth?.refresh ?? {};
        const refresh = client ? { client_id, token_endpoint, method: client.type, scope, resource } : null;
        const secret = seal(tenant, {
          token: "token" in auth ? auth.token : auth.access_token,
          refresh_token,
          client_secret: client && "client_secret" in client ? client.client_secret : undefined,
        });
        const body = {
          display_name,
          metadata,
          type: auth.type,
          url: auth.mcp_server_url,
          expires_at: oauth?.expires_at ?? null,
          refresh,
        };
        return createRecord(tx, tenant, "credential", { body, tags, secret }, parent?.id);
      },
    ),
    credentials.list(),
    credentials.retrieve(),
    // A server's and a token endpoint's URL cannot change, or whoever changed one could have the stored secret sent to them.
    credentials.update(updateCredential, (credential, { tx, body: { auth, display_name, metadata } }) => {
      const old = credential.body;
      const oauth = auth?.type === "mcp_oauth" ? auth : undefined;
      if ((auth && auth.type !== old.type) || (oauth?.refresh && !old.refresh))
        throw new Refusal("invalid", "auth: A credential cannot change its type or gain a refresh. Create a new one.");
      const client = oauth?.refresh?.token_endpoint_auth;
      const newToken = (auth?.type === "static_bearer" ? auth.token : oauth?.access_token) ?? undefined;
      const changed = given({
        token: newToken,
        refresh_token: oauth?.refresh?.refresh_token ?? undefined,
        client_secret: client?.client_secret ?? undefined,
      });
      const refresh =
        oauth?.refresh === null
          ? null
          : old.refresh && { ...old.refresh, ...given({ scope: oauth?.refresh?.scope, method: client?.type }) };
      return updateRecord(tx, credential, {
        body: {
          ...old,
          ...given({ display_name, expires_at: oauth?.expires_at }),
          refresh,
          metadata: patchMetadata(old.metadata, metadata),
        },
        secret: seal(credential.tenant_id, { ...openSecrets(cipher, credential), ...changed }),
      });
    }),
    credentials.archive(),
    credentials.delete(
      ({ id }): BetaManagedAgentsDeletedCredential => ({
        id,
        vault_credential_id: id,
        type: "vault_credential_deleted",
      }),
    ),
  ];
}
