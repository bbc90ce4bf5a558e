import type { BetaManagedAgentsDeletedCredential } from "@anthropic-ai/sdk/resources/beta/vaults/credentials";
import type { Cipher } from "../../db/cipher.ts";
import { patchMetadata } from "../../sessions/manage/metadata.ts";
import { openSecrets, sealSecrets } from "../../tenants/credentials.ts";
import { updateRecord } from "../../tenants/records.ts";
import { storeCredential } from "../../tenants/store-credential.ts";
import { Collection } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import type { Route } from "../route.ts";
import type { Services } from "../services.ts";
import { changedAuth, newCredential } from "../wire/credential-changes.ts";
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
    credentials.create(jsonBody(createCredential), ({ tx, principal, parent, body }) => {
      const made = newCredential(body);
      return storeCredential(tx, cipher, principal, parent, made.body, made.secrets);
    }),
    credentials.list(),
    credentials.retrieve(),
    credentials.update(updateCredential, (credential, { tx, body: { auth, display_name, metadata } }) => {
      const { body, secrets } = changedAuth(credential, auth);
      return updateRecord(tx, credential, {
        body: { ...body, ...given({ display_name }), metadata: patchMetadata(body.metadata, metadata) },
        secret: sealSecrets(cipher, credential.tenant_id, { ...openSecrets(cipher, credential), ...secrets }),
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
