// Which provider a tenant's requests go to. There is one or none: nothing here falls back to another.
import type { Dispatcher } from "undici";
import { type CheckedProvider, checkProviders } from "../../config/providers.ts";
import type { Cipher } from "../../db/cipher.ts";
import type { TenantProvider } from "../../db/tables/tenants.ts";
import { catchingStrays } from "../../tools/stray-errors.ts";
import { openProvider } from "./open-provider.ts";
import type { Provider } from "./provider.ts";

/** Each holds its decrypted settings and a token. One that is dropped is opened again when it is next needed. */
const MAX_OWN = 1000;

export interface ProviderOptions {
  config: { providers: Record<string, unknown>; provider?: string | undefined };
  env: { modelUrl: string; modelKey?: string | undefined };
  /** For tests and the demo: whether the environment's provider takes the place of one with this `url`. */
  diverts?: ((url: unknown) => boolean) | undefined;
  /** Told of an error that a function of the config leaves uncaught. */
  report?(source: string, error: Error): void;
  /** Told of an error that one throws. */
  threw?(source: string, error: unknown): void;
}

export interface Providers {
  /** Undefined if it is the environment's, and that has no key. */
  default: Provider | undefined;
  named: ReadonlyMap<string, Provider>;
  /** Where a tenant's `model_key` goes. Undefined if that is not the server's default. */
  modelKeyUrl: string | undefined;
  /** The provider that takes the place of one with this `url`, if any does. */
  standInFor(url: unknown): Provider | undefined;
}

/** Throws a ConfigError if one of the config's lacks a setting. */
export function openProviders({ config, env, diverts = () => false, report, threw }: ProviderOptions): Providers {
  const { modelUrl, modelKey } = env;
  const plain = modelKey ? withKey(modelUrl, modelKey, "TENANTRY_MODEL_KEY", "default") : undefined;
  const standInFor = (url: unknown): Provider | undefined => (diverts(url) ? plain : undefined);
  const real = Object.entries(config.providers).filter(([, given]) => !diverts((given as { url?: unknown }).url));
  const named = new Map(plain && Object.keys(config.providers).map((name) => [name, plain]));
  for (const [name, settings] of Object.entries(checkProviders(Object.fromEntries(real)))) {
    const nameOf = (setting: string): string => `providers.${name}.${setting}`;
    const contain =
      report && (<Result>(work: () => Result) => catchingStrays((error) => report(nameOf("credentials"), error), work));
    named.set(
      name,
      openProvider(settings, { label: name, nameOf, contain, threw: (error) => threw?.(nameOf("credentials"), error) }),
    );
  }
  const chosen = config.provider === undefined ? plain : named.get(config.provider);
  const isReleased = chosen?.url === modelUrl && !chosen.dialect.name;
  return { default: chosen, named, modelKeyUrl: isReleased ? modelUrl : undefined, standInFor };
}

function withKey(url: string, key: string, keyName: string, label: string): Provider {
  const nameOf = (setting: string): string =>
    setting === "url" ? "TENANTRY_MODEL_URL" : setting === "key" ? keyName : "the agent's model";
  return openProvider({ type: "anthropic", url, key, models: {} }, { label, nameOf });
}

/** What a tenant's row says. Both are as they are stored. */
export interface TenantChoice {
  provider: TenantProvider;
  modelKey: string | null;
}

/** Gives the tenant's provider, or why it has none. */
export type ProviderFor = (tenant: string, choice: TenantChoice) => Provider | string;

/** `dispatcher` is the address guard's. */
export function providerChooser(providers: Providers, cipher: Cipher, dispatcher: Dispatcher): ProviderFor {
  const own = new Map<string, { sealed: string; provider: Provider }>();

  function ownProvider(tenant: string, sealed: string): Provider {
    const known = own.get(tenant);
    const provider = known?.sealed === sealed ? known.provider : open(JSON.parse(cipher.open(tenant, sealed)));
    own.delete(tenant);
    own.set(tenant, { sealed, provider });
    if (own.size > MAX_OWN) own.delete(own.keys().next().value as string);
    return provider;
  }

  function open(settings: CheckedProvider): Provider {
    return (
      providers.standInFor(settings.url) ??
      openProvider(settings, { label: "own", nameOf: (setting) => `the tenant's provider.${setting}`, dispatcher })
    );
  }

  return (tenant, { provider, modelKey }) => {
    if (typeof provider === "string") {
      return (
        providers.named.get(provider) ??
        `This tenant's model provider, "${provider}", is not in this worker's config. The operator can put it in "providers", or give the tenant another.`
      );
    }
    if (provider) return ownProvider(tenant, provider.sealed);
    if (!modelKey) return providers.default ?? "TENANTRY_MODEL_KEY is not set.";
    if (providers.modelKeyUrl)
      return withKey(providers.modelKeyUrl, cipher.open(tenant, modelKey), "the tenant's model_key", "own");
    return "This tenant's model_key is for TENANTRY_MODEL_URL, which is not the server's default provider. The operator can remove the key, or give the tenant a provider of its own.";
  };
}
