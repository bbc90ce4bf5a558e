import { z } from "zod";
import { ConfigError } from "./config-error.ts";
import { awsCredentials, baseUrl, entraCredentials, googleCredentials, secret } from "./credentials.ts";
import { chosen, expected, filledText, type Keys, named, oneOf, section } from "./fields.ts";
import type {
  AnthropicConfig,
  BedrockConfig,
  FoundryConfig,
  ProviderSettings,
  VertexConfig,
} from "./provider-types.ts";
import { suggest } from "./suggest.ts";

export type { ProviderSettings };

const MAX_MODELS = 100;
const ADDRESSES = ["url", "authorityHost", "token_uri"];
const PROJECT = /^[a-z0-9][a-z0-9.:-]{0,99}$/;

const lowered = (word: unknown): unknown => (typeof word === "string" ? word.trim().toLowerCase() : word);

/** It becomes part of a host's name or of a path, which it must not be able to leave. */
const label = (what: string, pattern = /^[a-z0-9][a-z0-9-]{0,62}$/): z.ZodString =>
  filledText(what).toLowerCase().regex(pattern, `is not usable. Give ${what}.`);

const modelId = filledText("the model's id there").regex(
  /^\w[\w.:@/-]{0,255}$/,
  "is not a model's id. Use at most 256 letters, digits and _.:@/-",
);

const typed = <const Type extends string>(type: Type): z.ZodType<Type> => z.unknown().transform(() => type);

const common = {
  // Consoles show the whole address of a request.
  url: baseUrl("https://models.example.com")
    .transform((url) => url.replace(/\/v1(\/messages)?$/, ""))
    .optional(),
  key: secret("the provider's key").optional(),
  models: z
    .record(z.string().trim().max(256), modelId, { error: expected("an object of ids by model") })
    .refine((models) => Object.keys(models).length <= MAX_MODELS, `has more than ${MAX_MODELS} models.`)
    .default({}),
  priceFactor: z
    .number({ error: expected("a number such as 1.1") })
    .refine((factor) => factor >= 0 && factor <= 100, "is not usable. Give a number from 0 to 100.")
    .optional(),
};

const signsIn = ({ key, credentials }: { key?: unknown; credentials?: unknown }): boolean => !key !== !credentials;
const SIGN_IN = "needs either key or credentials. Give one of them: the host's are never looked for.";

const anthropic = section("a provider", {
  ...common,
  type: typed("anthropic"),
  key: secret("the API key"),
} satisfies Keys<AnthropicConfig>);

const bedrock = section("a provider", {
  ...common,
  type: typed("bedrock"),
  region: label('a region such as "eu-central-1"'),
  endpoint: z.preprocess(lowered, oneOf(["runtime", "mantle"]).optional()),
  credentials: awsCredentials.optional(),
} satisfies Keys<BedrockConfig>)
  .refine(signsIn, SIGN_IN)
  .transform(({ endpoint, ...rest }) => ({
    ...rest,
    endpoint: endpoint ?? (rest.url?.includes("bedrock-mantle.") ? ("mantle" as const) : ("runtime" as const)),
  }));

const vertex = section("a provider", {
  ...common,
  type: typed("vertex"),
  // Its base URL ends in the version.
  url: baseUrl("https://models.example.com").optional(),
  region: label('"global", "us", "eu", or a region such as "us-east5"'),
  project: label("the project's id", PROJECT).optional(),
  credentials: googleCredentials.optional(),
} satisfies Keys<VertexConfig>)
  .refine(signsIn, SIGN_IN)
  .transform(({ project, ...rest }) => ({
    ...rest,
    project: project ?? (typeof rest.credentials === "object" ? rest.credentials.project_id : undefined) ?? "",
  }))
  .refine(({ project }) => PROJECT.test(project), { path: ["project"], error: "is missing. Give the project's id." });

const foundry = section("a provider", {
  ...common,
  type: typed("foundry"),
  resource: label("the first part of RESOURCE.services.ai.azure.com").optional(),
  credentials: entraCredentials.optional(),
} satisfies Keys<FoundryConfig>)
  .refine(signsIn, SIGN_IN)
  .refine(({ url, resource }) => !url !== !resource, "needs either resource or url. Give one of them.");

const TYPES = { anthropic, bedrock, vertex, foundry };

export type CheckedProvider = z.output<(typeof TYPES)[keyof typeof TYPES]>;
export type Checked<Type> = Extract<CheckedProvider, { type: Type }>;

const untyped = z
  .object({ type: oneOf(Object.keys(TYPES)) }, { error: expected('a provider, such as { type: "anthropic", key }') })
  .pipe(z.never());

export const providerSchema = chosen<CheckedProvider>((value) => {
  const type = String(lowered((value as { type?: unknown } | null | undefined)?.type));
  return Object.hasOwn(TYPES, type) ? TYPES[type as keyof typeof TYPES] : untyped;
});

const valuesOf = (value: unknown): unknown[] => (value instanceof Object ? Object.values(value) : []);
const hasBlank = (provider: unknown): boolean =>
  valuesOf(provider).some((setting) => [setting, ...valuesOf(setting)].some((value) => (value ?? "") === ""));

/** A gateway and a test have no use for a provider's secrets, so one with an unset variable waits for `checkProviders`. */
const writtenProvider = chosen<unknown>((value) =>
  hasBlank(value) ? z.unknown() : providerSchema.transform(() => value),
);

export const providerKeys = {
  providers: named("an object of providers by name", 64, writtenProvider).default({}),
  provider: filledText("the name of a provider").optional(),
} satisfies Keys<ProviderSettings>;

/** For a process that is to use them. Throws a ConfigError that lists every mistake. */
export function checkProviders(providers: Record<string, unknown>): Record<string, CheckedProvider> {
  const { data, error } = z.record(z.string(), providerSchema).safeParse(providers);
  const mistakes = [
    ...(error?.issues ?? []).map(({ path, message }) => `${z.core.toDotPath(path)} ${message}`),
    ...unsetAddresses(providers).map(
      (path) => `${path} is undefined. Set its variable, or leave the key out to use the public endpoint.`,
    ),
  ];
  if (data && mistakes.length === 0) return data;
  throw ConfigError.listing(
    "The config",
    mistakes.map((mistake) => `providers.${mistake}`),
  );
}

/** An unset variable must not send what was meant for a private endpoint to the public one. */
function unsetAddresses(settings: unknown, depth = 0): string[] {
  if (!z.core.util.isPlainObject(settings) || depth > 2) return [];
  return Object.entries(settings).flatMap(([key, value]) =>
    value === undefined && ADDRESSES.includes(key)
      ? [key]
      : unsetAddresses(value, depth + 1).map((path) => `${key}.${path}`),
  );
}

/** Why a worker has no default provider, with the remedy. */
export function noDefaultProvider(providers: object): string {
  const [first] = Object.keys(providers);
  const other = first
    ? `make one of "providers" the default with provider: "${first}" in the config`
    : "try Tenantry without one: tenantry demo, or tenantry dev for your own config";
  return `TENANTRY_MODEL_KEY is not set. Set it to your model provider's key, or ${other}`;
}

/** What is wrong with a provider's name, if anything. */
export function unknownProvider(name: string, providers: object): string | undefined {
  if (Object.hasOwn(providers, name)) return undefined;
  const names = Object.keys(providers);
  const remedy = names.length > 0 ? suggest(name, names) : 'Add it to "providers".';
  return `is not among the config's providers. ${remedy}`;
}
