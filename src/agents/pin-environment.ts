import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { SessionPackages } from "../db/tables/environments.ts";
import { hostOf, matchesHost, portOf } from "../net/hosts.ts";
import { getRecord, refuseIfArchived } from "../tenants/records.ts";
import type { Catalog } from "./catalog.ts";
import { checkRegistries } from "./registries.ts";

export interface PinnedEnvironment {
  network: string[] | null;
  packages: SessionPackages | null;
}

/** What a new session keeps of its environment. `servers` are the MCP servers that its tenant gave it. */
export async function pinEnvironment(
  queries: Queries,
  catalog: Catalog,
  tenant: string,
  id: string,
  servers: readonly { url: string }[],
): Promise<PinnedEnvironment> {
  if (id === "default") return { network: null, packages: null };

  const { body } = refuseIfArchived(await getRecord(queries, tenant, "environment", id));
  const { hosts, allowMcp, allowPackageManagers, packages = {} } = body;
  const network = hosts === "any" ? ["*"] : hosts;
  const blocked =
    !allowMcp && servers.map(({ url }) => new URL(url)).find((url) => !matchesHost(network, hostOf(url), portOf(url)));
  if (blocked)
    throw new Refusal(
      "invalid",
      `This environment does not let the MCP server at ${blocked.host} be reached. Set allow_mcp_servers, or add it to allowed_hosts.`,
    );
  checkRegistries(catalog, packages);
  return { network, packages: hosts === "any" || allowPackageManagers ? packages : null };
}
