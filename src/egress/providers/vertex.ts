import { createPrivateKey } from "node:crypto";
import { SignJWT } from "jose";
import type { Checked } from "../../config/providers.ts";
import { bodyJson } from "../conversation/messages.ts";
import { bearerOf, type Grant } from "./access-token.ts";
import { DIALECTS } from "./dialects.ts";
import { type Adapter, isCount, keyIn, type Origin, withRoot } from "./provider.ts";

/** Vertex's name for the version of the API that the CLI speaks. */
const VERSION = "vertex-2023-10-16";
const SCOPE = "https://www.googleapis.com/auth/cloud-platform";

export function vertex({ url: given, region, project, key, credentials }: Checked<"vertex">, origin: Origin): Adapter {
  const url = withRoot(given ?? `https://${hostOf(region)}`, /\.googleapis\.com$/, "/v1");
  const models = `${url}/projects/${project}/locations/${region}/publishers/anthropic/models`;
  return {
    system: "gcp.vertex_ai",
    url,
    dialect: DIALECTS.vertex,
    defaultId: (model) => model.replace(/-(\d{8})$/, "@$1"),
    isRegional: () => region !== "global",
    write(request, id) {
      const { "anthropic-version": _, ...headers } = request.headers;
      const method = request.body.fields.stream ? "streamRawPredict" : "rawPredict";
      const [resource, model] = isCount(request)
        ? ["count-tokens:rawPredict", id]
        : [`${encodeURIComponent(id).replaceAll("%40", "@")}:${method}`, undefined];
      const body = Buffer.from(bodyJson(request.body, { model, anthropic_version: VERSION }));
      return { url: `${models}/${resource}`, headers, body };
    },
    authorize: credentials ? bearerOf(origin, credentials, grantFor) : () => keyIn("authorization", key as string),
  };
}

function hostOf(region: string): string {
  if (region === "global") return "aiplatform.googleapis.com";
  return region === "us" || region === "eu"
    ? `aiplatform.${region}.rep.googleapis.com`
    : `${region}-aiplatform.googleapis.com`;
}

async function grantFor(account: { client_email: string; private_key: string; token_uri: string }): Promise<Grant> {
  const assertion = await new SignJWT({ scope: SCOPE })
    .setProtectedHeader({ alg: "RS256", typ: "JWT" })
    .setIssuer(account.client_email)
    .setAudience(account.token_uri)
    .setIssuedAt()
    .setExpirationTime("1h")
    .sign(createPrivateKey(account.private_key));
  const form = { grant_type: "urn:ietf:params:oauth:grant-type:jwt-bearer", assertion };
  return { url: account.token_uri, form, secrets: [assertion] };
}
