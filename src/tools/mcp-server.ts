import type { Policy } from "../config/policy.ts";

export interface McpServer {
  name: string;
  address:
    | { url: string; headers: Record<string, string> }
    | { command: string; args: string[]; env: Record<string, string>; cwd: string };
  /** Whether the operator named it. A tenant's is reached through the address guard, and is not told who calls. */
  trusted: boolean;
  timeoutMs: number;
  /** Undefined for a tool that the agent is not to have. */
  policy(tool: string): Policy | undefined;
}

export const urlOf = ({ address }: McpServer): string | undefined => ("url" in address ? address.url : undefined);
