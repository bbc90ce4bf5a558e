import type { Limits } from "./types.ts";

export interface Me {
  operator: boolean;
  tenant: { id: string; name: string; limits?: Limits } | null;
  /** Only for a sign-in that is granted several: the first 1,000 by id. */
  tenants?: { id: string; name: string; roles: string[] }[];
  user: string | null;
  name?: string;
  roles: string[];
  agents: { id: string; name: string; description: string | null }[];
  services?: { name: string; url: string; oauth: boolean }[];
  handoffs?: true;
}
