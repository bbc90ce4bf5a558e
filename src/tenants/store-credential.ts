import type { Cipher } from "../db/cipher.ts";
import type { Tx } from "../db/database.ts";
import { notify } from "../db/notices.ts";
import { Refusal } from "../db/refusal.ts";
import type { CredentialBody } from "../db/tables/credentials.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { CREDENTIALS_TOPIC, type Secrets, sealSecrets, VARIABLES } from "./credentials.ts";
import { createRecord, deleteRecord, type Stored, selectRecords } from "./records.ts";
import { serverTag } from "./services.ts";

/** Stores a credential in a vault or, with none, as the user's own, in place of any that they had for its URL. */
export async function storeCredential(
  tx: Tx,
  cipher: Cipher,
  { tenant, user }: Principal,
  vault: { id: string } | undefined,
  body: CredentialBody,
  secrets: Secrets,
): Promise<Stored<"credential">> {
  const isVariable = body.type === "environment_variable";
  if (isVariable && !vault)
    throw new Refusal(
      "invalid",
      "auth.type: A user's own credential cannot be an environment_variable, since all who write to a session share its shell. Have an admin put it in a vault, and name that in the session's vault_ids.",
    );
  const tags = isVariable ? [VARIABLES, `${VARIABLES} ${body.secret_name}`] : [serverTag(body.url)];
  const user_id = vault ? undefined : user;
  for (const earlier of await selectRecords(tx, tenant, "credential", {
    parent: vault?.id,
    user: user_id,
    tags,
  }).execute()) {
    if (vault)
      throw new Refusal(
        "conflict",
        `This vault already has a credential for that ${isVariable ? "secret_name" : "server"}. Update it, or archive it first.`,
      );
    await deleteRecord(tx, earlier);
  }
  await notify(tx, CREDENTIALS_TOPIC);
  return createRecord(
    tx,
    tenant,
    "credential",
    { body, tags, user_id, secret: sealSecrets(cipher, tenant, secrets) },
    vault?.id,
  );
}
