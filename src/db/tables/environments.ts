export interface EnvironmentBody {
  name: string;
  description: string | null;
  metadata: Record<string, string>;
  hosts: string[] | "any";
  allowMcp: boolean;
}

/** What a session keeps of its environment's packages. */
export type SessionPackages = Record<string, never>;
