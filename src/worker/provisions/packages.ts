import { hasPackages, INSTALLED_KINDS } from "../../config/package-specs.ts";
import { hashOf } from "../../db/blobs/blobs.ts";
import { Refusal } from "../../db/refusal.ts";
import { INSIDE } from "../../sandbox/bubblewrap.ts";
import { packagesProblem } from "../../sandbox/host-packages.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Copy } from "../packages/copies.ts";
import { inUse, RECIPE } from "../packages/layout.ts";
import { registryAccess } from "../packages/registry-access.ts";
import { type Wanted, wantedBy } from "../packages/wanted.ts";
import type { Occasion, Provided, Provider, Site } from "./provision.ts";

/** Where pip and npm put what the agent installs outside a project. */
const OWN = `${INSIDE.home}/.local`;

export const providePackages: Provider = async (occasion) => {
  const { context, lease, agent } = occasion;
  const wanted = wantedBy(context.catalog, agent, lease.session);
  if (!wanted) return undefined;
  const problem = packagesProblem(context.sandbox);
  if (problem && hasPackages(wanted.lists)) throw new Refusal("forbidden", problem);
  // An environment opens the registries unless it says otherwise, so that alone must not stop its agents.
  if (problem) return undefined;
  const copy = await copyFor(occasion, wanted);
  return {
    key: JSON.stringify([copy?.folder, wanted.openTo !== undefined]),
    // A tenant's copy has a folder of its own, so no other tenant's session has its key.
    forSpares: true,
    give: (site) => give(context.sandbox, site, wanted, copy),
  };
};

/** Undefined if the host has all that is wanted. */
async function copyFor(occasion: Occasion, wanted: Wanted): Promise<Copy | undefined> {
  const { packages, sandbox } = occasion.context;
  const { lists, shared, installFrom } = wanted;
  const runtimes = await packages.host.check(sandbox, lists);
  if (runtimes.length === 0) return undefined;
  const sources = INSTALLED_KINDS.map((kind) => lists[kind].length > 0 && [lists[kind], installFrom?.[kind]?.url]);
  const owner = shared ? null : occasion.lease.session.tenant_id;
  const hash = hashOf(Buffer.from(JSON.stringify([owner, sources, runtimes, RECIPE])));
  return occasion.expecting("Installing packages.", packages.obtain(occasion, wanted, hash));
}

async function give(
  sandbox: Sandbox,
  { scratch, later }: Site,
  { lists, openTo }: Wanted,
  copy: Copy | undefined,
): Promise<Provided> {
  if (copy) {
    copy.users++;
    later(() => copy.users--);
  }
  const installed = copy && inUse(copy.folder, lists);
  const access = openTo && (await registryAccess(sandbox, openTo, scratch));
  const named = INSTALLED_KINDS.filter((kind) => lists[kind].length > 0);
  return {
    folders: installed?.folders ?? [],
    files: [installed, access].flatMap((part) => part?.files ?? []),
    hosts: access?.hosts ?? [],
    programs: [...(access ? [`${OWN}/bin`] : []), ...(installed?.programs ?? [])],
    variables: { ...installed?.variables, ...(access && { ...access.variables, npm_config_prefix: OWN }) },
    notes: named.map((kind) => `These ${kind} packages are installed: ${lists[kind].join(", ")}.`),
  };
}
