import type { CheckedApproval } from "../config/check.ts";
import type { BuiltinName } from "../config/define.ts";
import type { Caps } from "../config/settings.ts";
import type { Lifecycle } from "../db/tables/sessions.ts";
import type { Tool } from "../tools/tool.ts";

/** The one form of an agent, wherever it was defined. */
export interface Agent {
  id: string;
  /** 1 for an agent from the config. */
  version: number;
  description: string | null;
  model: string;
  system: string | null;
  tools: Tool[];
  builtins: Partial<Record<BuiltinName, "allow" | CheckedApproval>>;
  permissions: { allow: string[]; ask: string[]; deny: string[] };
  subagents: Record<string, { description: string; system: string; tools: string[]; model: string }>;
  /** Host patterns. */
  network: string[];
  memory: "user" | "tenant" | undefined;
  lifecycle: Lifecycle;
  caps: Caps;
  sleepAfterMs: number;
}

export function modelsOf(agent: Agent): string[] {
  return [...new Set([agent.model, ...Object.values(agent.subagents).map(({ model }) => model)])];
}

export function usesFiles({ builtins }: Agent): boolean {
  return Boolean(builtins.bash || builtins.read || builtins.write || builtins.edit || builtins.glob || builtins.grep);
}
