import type { Checked } from "../../config/providers.ts";
import { bearerOf } from "./access-token.ts";
import { messagesAt } from "./anthropic.ts";
import { DIALECTS } from "./dialects.ts";
import { type Adapter, keyIn, type Origin, withRoot } from "./provider.ts";

const SCOPE = "https://ai.azure.com/.default";

export function foundry({ url, resource, key, credentials }: Checked<"foundry">, origin: Origin): Adapter {
  return {
    ...messagesAt(withRoot(url ?? `https://${resource}.services.ai.azure.com`, /\.azure\.com$/, "/anthropic")),
    system: "azure.ai.inference",
    dialect: DIALECTS.foundry,
    // A deployment is named after its model, unless its maker chose another name.
    defaultId: (model) => model,
    isRegional: () => false,
    authorize: credentials
      ? bearerOf(origin, credentials, ({ authorityHost, tenantId, clientId, clientSecret }) => ({
          url: `${authorityHost}/${tenantId}/oauth2/v2.0/token`,
          form: { grant_type: "client_credentials", client_id: clientId, client_secret: clientSecret, scope: SCOPE },
          secrets: [clientSecret],
        }))
      : () => keyIn("x-api-key", key as string),
  };
}
