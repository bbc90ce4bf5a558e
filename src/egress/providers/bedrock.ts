import { AwsV4Signer } from "aws4fetch";
import { suppliedAwsKeys } from "../../config/credentials.ts";
import type { Checked } from "../../config/providers.ts";
import { bodyJson } from "../conversation/messages.ts";
import { messagesAt } from "./anthropic.ts";
import { betasIn, DIALECTS } from "./dialects.ts";
import {
  type Adapter,
  type Authorize,
  isCount,
  keyIn,
  type Origin,
  type Outgoing,
  type Written,
  withRoot,
} from "./provider.ts";
import { renewed, supplied } from "./renewed.ts";

/** Bedrock's name for the version of the API that the CLI speaks. */
const VERSION = "bedrock-2023-05-31";

const isBedrockId = (model: string): boolean => /^arn:|(^|\.)anthropic\./.test(model);

export function bedrock(settings: Checked<"bedrock">, origin: Origin): Adapter {
  const { url, region, endpoint } = settings;
  const common = { system: "aws.bedrock", isRegional: (id: string) => !/(^|\/)global\./.test(id) };
  if (endpoint === "mantle") {
    return {
      ...common,
      ...messagesAt(withRoot(url ?? `https://bedrock-mantle.${region}.api.aws`, /\.api\.aws$/, "/anthropic")),
      dialect: DIALECTS.mantle,
      defaultId: (model) => (isBedrockId(model) ? model : `anthropic.${model}`),
      authorize: signer(settings, "bedrock-mantle", origin),
    };
  }
  const base = url ?? `https://bedrock-runtime.${region}.amazonaws.com`;
  return {
    ...common,
    url: base,
    dialect: DIALECTS.runtime,
    // An id's prefix decides where in the world a request may run, and that is not for a guess.
    defaultId: (model) => (isBedrockId(model) ? model : undefined),
    write: (request, id) => invocation(base, request, id),
    authorize: signer(settings, "bedrock", origin),
  };
}

function invocation(base: string, request: Outgoing, id: string): Written {
  const { "anthropic-version": _, "anthropic-beta": __, ...headers } = request.headers;
  const { fields } = request.body;
  const betas = betasIn(request);
  const changes = {
    model: undefined,
    stream: undefined,
    anthropic_version: VERSION,
    anthropic_beta: betas.length > 0 ? betas : undefined,
  };
  const at = (model: string, action: string): string =>
    `${base}/model/${encodeURIComponent(model).replaceAll("%3A", ":")}/${action}`;
  if (!isCount(request)) {
    const url = at(id, fields.stream ? "invoke-with-response-stream" : "invoke");
    return { url, headers, body: Buffer.from(bodyJson(request.body, changes)) };
  }
  // It counts only a request that it could run, and only for the model itself, not for an inference profile.
  const max_tokens = fields.max_tokens ?? (fields.thinking?.budget_tokens ?? 0) + 1024;
  const counted = Buffer.from(bodyJson(request.body, { ...changes, max_tokens })).toString("base64");
  const url = at(id.replace(/^[a-z-]+\.(?=anthropic\.)/, ""), "count-tokens");
  return { url, headers, body: Buffer.from(JSON.stringify({ input: { invokeModel: { body: counted } } })) };
}

function signer({ key, credentials, region }: Checked<"bedrock">, service: string, origin: Origin): Authorize {
  if (!credentials) return () => keyIn("authorization", key as string);
  const expected = {
    what: "{ accessKeyId, secretAccessKey }",
    read: (given: unknown) => suppliedAwsKeys.safeParse(given).data,
  };
  const current =
    typeof credentials === "function"
      ? renewed(origin, async () => {
          const { expiration, ...value } = await supplied(origin, credentials, expected);
          return { value, expiresAt: expiration?.getTime() };
        })
      : async () => ({ value: credentials, forget: undefined });
  return async ({ url, body }, signal) => {
    const { value: keys, forget } = await current(signal);
    const signed = await new AwsV4Signer({
      ...keys,
      method: "POST",
      url,
      body: body as Buffer<ArrayBuffer>,
      service,
      region,
    }).sign();
    const headers = Object.fromEntries(signed.headers);
    const signature = headers.authorization?.split("Signature=")[1];
    return { headers, secrets: [...Object.values(keys), signature].filter((part) => part !== undefined), forget };
  };
}
