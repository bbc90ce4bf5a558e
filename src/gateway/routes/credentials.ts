import type { BetaManagedAgentsDeletedCredential } from "@anthropic-ai/sdk/resources/beta/vaults/credentials";
import type { Cipher } from "../../db/cipher.ts";
import { Refusal } from "../../db/refusal.ts";
import { patchMetadata } from "../../sessions/manage/metadata.ts";
import { openSecrets, sealSecrets, storeCredential } from "../../tenants/credentials.ts";
import { updateRecord } from "../../tenants/records.ts";
import { Collection } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import type { Route } from "../route.ts";
import type { Services } from "../services.ts";
import { createCredential, updateCredential, wireCredential } from "../wire/credentials.ts";
import { given } from "../wire/fields.ts";
import { authorizationRoutes } from "./authorizations.ts";

export function credentialRoutes(services: Services): Route[] {
  const { audit, cipher } = services;
  const kind = { kind: "credential", wire: wireCredential } as const;
  // As the vault "me", so that the official clients reach them. These routes must come first.
  const own = new Collection(audit, { ...kind, personal: true, path: "/v1/vaults/me/credentials" });
  const ofVaults = new Collection(audit, { ...kind, parent: "vault", path: "/v1/vaults/{vault_id}/credentials" });
  return [...routesOf(own, cipher), ...authorizationRoutes(services, own), ...routesOf(ofVaults, cipher)];
}

function routesOf(credentials: Collection<"credential">, cipher: Cipher): Route[] {
  return [
    credentials.create(
      jsonBody(createCredential),
      async ({ tx, principal, parent, body: { auth, display_name = null, metadata } }) => {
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
        const secrets = {
          token: "token" in auth ? auth.token : auth.access_token,
          refresh_token,
          client_secret: client && "client_secret" in client ? client.client_secret : undefined,
        };
        const body = {
          display_name,
          metadata,
          type: auth.type,
          url: auth.mcp_server_url,
          expires_at: oauth?.expires_at ?? null,
          refresh,
        };
        return storeCredential(tx, cipher, principal, parent, body, secrets);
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
          // A user's own would otherwise count as run out with the last token.
          ...(newToken && credential.user_id && { expires_at: null }),
          ...given({ display_name, expires_at: oauth?.expires_at }),
          refresh,
          metadata: patchMetadata(old.metadata, metadata),
        },
        secret: sealSecrets(cipher, credential.tenant_id, { ...openSecrets(cipher, credential), ...changed }),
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
