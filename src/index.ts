import type { Config } from "./config/define.ts";
import type { Handler, HandlerOptions, SignedInUser } from "./handler.ts";
import type { ServeOptions, Server } from "./serve.ts";

export type { AgentConfig, Config, Customer, McpConfig, ToolCall, ToolConfig } from "./config/define.ts";
export { defineConfig, defineTool } from "./config/define.ts";
export type {
  AllowanceConfig,
  ApprovalConfig,
  GateInput,
  HistoryFilter,
  PastCall,
  Rule,
  RuleConfig,
  RuleInput,
} from "./config/policy-types.ts";
export type { ProviderConfig } from "./config/provider-types.ts";
export type { ServiceConfig } from "./config/services.ts";
export type { Handler, HandlerOptions, ServeOptions, Server, SignedInUser };

/** Starts Tenantry inside this process. Resolves once it takes requests. */
export async function serve(config: Config, options?: ServeOptions): Promise<Server> {
  // Loaded only now, so that importing `defineTool` does not cost a whole server.
  return (await import("./serve.ts")).serve(config, options);
}

/** Starts Tenantry inside this process with no port, for you to mount under a path of your own server. */
export async function createHandler(config: Config, options?: HandlerOptions): Promise<Handler> {
  return (await import("./handler.ts")).createHandler(config, options);
}
