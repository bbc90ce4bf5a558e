// A tenant's `provider`, as it is sent, stored and shown.
import { isIP } from "node:net";
import { z } from "@hono/zod-openapi";
import type { CheckedConfig } from "../../config/check.ts";
import { type CheckedProvider, providerSchema, unknownProvider } from "../../config/providers.ts";
import type { Cipher } from "../../db/cipher.ts";
import type { TenantProvider } from "../../db/tables/tenants.ts";
import { checkAddresses } from "../../net/guard.ts";
import { hostOf, portOf } from "../../net/hosts.ts";

export type GivenProvider = string | CheckedProvider | null;

/** Named one by one, so that a new setting is secret until it is added here. */
const SHOWN = new Set(["type", "url", "region", "endpoint", "project", "resource", "models", "priceFactor"]);

export const shownProvider = z.union(
  [z.string().trim(), z.record(z.string(), z.unknown())],
  "Give the name of one of the config's providers, a provider of the tenant's own, or null.",
);

export function providerField({ providers, privateHosts }: CheckedConfig): z.ZodType<GivenProvider | undefined> {
  return shownProvider
    .transform((given, context) => {
      const refuse = (message: string, ...path: PropertyKey[]): void =>
        context.addIssue({ code: "custom", message, path });
      if (typeof given === "string") {
        const problem = unknownProvider(given, providers);
        // It is not quoted, since a key may have been pasted in its place.
        if (problem) refuse(`This ${problem}`);
        return given;
      }
      const { data, error } = providerSchema.safeParse(given);
      for (const { message, path } of error?.issues ?? []) refuse(`This ${message}`, ...path);
      const { authorityHost, token_uri } = Object(data && "credentials" in data && data.credentials) as Record<
        string,
        string | undefined
      >;
      for (const [url, setting] of [
        [data?.url, "url"],
        [authorityHost ?? token_uri, "credentials"],
      ] as const) {
        const refused = url && refusedAddress(new URL(url), privateHosts);
        if (refused) refuse(refused, setting);
      }
      return data ?? z.NEVER;
    })
    .nullish();
}

/** Only an early word, for an address that is written out. The guard checks each connection, whatever a name leads to. */
function refusedAddress(url: URL, privateHosts: readonly string[]): string | undefined {
  const address = hostOf(url);
  const family = isIP(address);
  try {
    if (family) checkAddresses(privateHosts, address, portOf(url), [{ address, family }]);
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

export function sealProvider(
  cipher: Cipher,
  tenant: string,
  given: GivenProvider | undefined,
): TenantProvider | undefined {
  if (!given || typeof given === "string") return given;
  const shown = Object.fromEntries(Object.entries(given).filter(([setting]) => SHOWN.has(setting)));
  return { shown: { ...shown, type: given.type }, sealed: cipher.seal(tenant, JSON.stringify(given)) };
}

export function wireProvider(stored: TenantProvider): z.output<typeof shownProvider> | null {
  return stored && typeof stored === "object" ? stored.shown : stored;
}

/** For the audit log, which a tenant's admins read. */
export function auditedProvider(given: GivenProvider | undefined): unknown {
  if (!given || typeof given === "string") return given;
  return {
    type: given.type,
    region: "region" in given ? given.region : undefined,
    resource: "resource" in given ? given.resource : undefined,
    host: given.url && new URL(given.url).host,
  };
}
