import { type Agent, hasShell } from "../../agents/agent.ts";
import type { Catalog } from "../../agents/catalog.ts";
import { checkRegistries, tenantsRegistries } from "../../agents/registries.ts";
import type { Pinned } from "../../agents/resolve.ts";
import { byKind, hasPackages, INSTALLED_KINDS, type PackageLists } from "../../config/package-specs.ts";
import type { Registries } from "../../config/packages.ts";
import type { SessionPackages } from "../../db/tables/environments.ts";

export interface Wanted {
  /** The agent's and its environment's together, in one order however they were written. */
  lists: PackageLists;
  /** Whether no tenant had a say in what is installed. */
  shared: boolean;
  /** What an install of them may reach. */
  installFrom: Registries | undefined;
  /** What the agent's own pip and npm may reach. */
  openTo: Registries | undefined;
}

/** Undefined if the session has no use for packages or registries. */
export function wantedBy(
  catalog: Catalog,
  agent: Agent,
  session: Pick<Pinned, "agent" | "network"> & { packages: SessionPackages | null },
): Wanted | undefined {
  const [own, given] = [agent.packages, session.packages];
  if (!(own || given) || !hasShell(agent)) return undefined;
  const lists = byKind((kind) => [...new Set([...(own?.[kind] ?? []), ...(given?.[kind] ?? [])])].sort());
  const ofConfig = session.agent.overrides !== null;
  const registries = ofConfig ? catalog.registries : tenantsRegistries(catalog);
  // An environment can only narrow what the operator gave an agent.
  const allowed = !ofConfig || (own?.allowPackageManagers && (given || !session.network));
  const openTo = allowed && (registries?.pip || registries?.npm) ? registries : undefined;
  if (!openTo && !hasPackages(lists)) return undefined;
  const shared = INSTALLED_KINDS.every((kind) => !given?.[kind]?.length);
  // The config may have changed since the session was created.
  if (!shared) checkRegistries(catalog, lists);
  return { lists, shared, installFrom: shared ? registries : tenantsRegistries(catalog), openTo };
}
