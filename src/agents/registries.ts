import { INSTALLED_KINDS, type PackageLists } from "../config/package-specs.ts";
import type { Registries } from "../config/packages.ts";
import { Refusal } from "../db/refusal.ts";
import { hostOf, matchesHost, portOf } from "../net/hosts.ts";
import type { Catalog } from "./catalog.ts";

/** The registries that lie within `tenantAgents.network`. What a tenant chose to run reaches no other. */
export function tenantsRegistries({ registries, network }: Catalog): Registries | undefined {
  const open = INSTALLED_KINDS.map((kind) => {
    const within = registries?.[kind]?.servers.every((url) => matchesHost(network, hostOf(url), portOf(url)));
    return [kind, within ? registries?.[kind] : undefined];
  });
  return registries && { ...registries, ...Object.fromEntries(open) };
}

/** Why these packages have nowhere to come from, with the remedy. */
export function lackingRegistry(lists: Partial<PackageLists>, registries: Registries | undefined): string | undefined {
  const kind = INSTALLED_KINDS.find((each) => lists[each]?.length && !registries?.[each]);
  return kind && `This server has no registry for ${kind} packages. The operator can name one with registries.${kind}.`;
}

/** Refuses an environment's packages if no registry is open to them. */
export function checkRegistries(catalog: Catalog, lists: Partial<PackageLists>): void {
  const unnamed = lackingRegistry(lists, catalog.registries);
  if (unnamed) throw new Refusal("invalid", unnamed);
  if (lackingRegistry(lists, tenantsRegistries(catalog)))
    throw new Refusal(
      "forbidden",
      "The registry of these packages is not open to tenants here. The operator can add its hosts to tenantAgents.network.",
    );
}
