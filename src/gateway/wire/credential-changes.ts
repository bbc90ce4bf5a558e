// From what a request says of a credential to what is stored.
import type { z } from "@hono/zod-openapi";
import { Refusal } from "../../db/refusal.ts";
import type { CredentialBody } from "../../db/tables/credentials.ts";
import type { Secrets } from "../../tenants/credentials.ts";
import type { Stored } from "../../tenants/records.ts";
import type { createCredential, updateCredential } from "./credentials.ts";
import { given } from "./fields.ts";
import { locationOf } from "./variable-credentials.ts";

export function newCredential({ auth, display_name = null, metadata }: z.output<typeof createCredential>): {
  body: CredentialBody;
  secrets: Secrets;
} {
  if (auth.type === "environment_variable") {
    const { secret_value: token, injection_location: named, ...rest } = auth;
    const injection_location = locationOf({ header: !named, body: !named }, named);
    return { body: { display_name, metadata, ...rest, injection_location }, secrets: { token } };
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
  const { type, mcp_server_url: url } = auth;
  return {
    body: { display_name, metadata, type, url, expires_at: oauth?.expires_at ?? null, refresh },
    secrets: {
      token: "token" in auth ? auth.token : auth.access_token,
      refresh_token,
      client_secret: client && "client_secret" in client ? client.client_secret : undefined,
    },
  };
}

/** A server's and a token endpoint's URL cannot change, or whoever changed one could have the stored secret sent to them. */
export function changedAuth(
  { body: old, user_id }: Stored<"credential">,
  auth: z.output<typeof updateCredential>["auth"],
): { body: CredentialBody; secrets: Partial<Secrets> } {
  const oauth = auth?.type === "mcp_oauth" ? auth : undefined;
  if ((auth && auth.type !== old.type) || (oauth?.refresh && !("refresh" in old && old.refresh)))
    throw new Refusal("invalid", "auth: A credential cannot change its type or gain a refresh. Create a new one.");
  if (old.type === "environment_variable") {
    const { networking, injection_location, secret_value } = auth?.type === old.type ? auth : {};
    return {
      body: {
        ...old,
        networking: networking ?? old.networking,
        injection_location: locationOf(old.injection_location, injection_location),
      },
      secrets: given({ token: secret_value ?? undefined }),
    };
  }
  const client = oauth?.refresh?.token_endpoint_auth;
  const token = (auth?.type === "static_bearer" ? auth.token : oauth?.access_token) ?? undefined;
  const refresh =
    oauth?.refresh === null
      ? null
      : old.refresh && { ...old.refresh, ...given({ scope: oauth?.refresh?.scope, method: client?.type }) };
  return {
    body: {
      ...old,
      // A user's own would otherwise count as run out with the last token.
      ...(token && user_id && { expires_at: null }),
      ...given({ expires_at: oauth?.expires_at }),
      refresh,
    },
    secrets: given({
      token,
      refresh_token: oauth?.refresh?.refresh_token ?? undefined,
      client_secret: client?.client_secret ?? undefined,
    }),
  };
}
