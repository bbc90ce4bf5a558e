import type { Limits } from "./types.ts";

export interface Me {
  operator: boolean;
  tenant: { id: string; name: string; limits?: Limits } | null;
  user: string | null;
  roles: string[];
  agents: { id: string; name: string; description: string | null }[];
  services?: { name: string; url: string; oauth: boolean }[];
  handoffs?: true;
}
