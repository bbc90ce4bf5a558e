import type { Generated } from "kysely";
import type { PackageLists } from "../../config/package-specs.ts";

export interface EnvironmentBody {
  name: string;
  description: string | null;
  metadata: Record<string, string>;
  hosts: string[] | "any";
  allowMcp: boolean;
  allowPackageManagers?: boolean;
  packages?: PackageLists;
}

/** What a session keeps of its environment's packages. It has none if the environment shuts the registries out. */
export type SessionPackages = Partial<PackageLists>;

export interface PackageTables {
  /** The latest attempt at installing one list of packages. Once it is ready, a tree of the tenant's holds the result. */
  package_installs: {
    digest: string;
    tenant_id: string;
    /** Whether the list is the config's alone, and so serves every tenant. */
    shared: boolean;
    attempt: string;
    state: "installing" | "ready" | "failed";
    failure: string | null;
    /** The installer's last sign of life, and after that the last use. */
    seen_at: Generated<Date>;
  };
}
