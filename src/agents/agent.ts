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
  sleepAfterMs: number;
}
