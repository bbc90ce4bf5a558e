import type { Config } from "./config/define.ts";
import type { Handler, HandlerOptions, SignedInUser } from "./handler.ts";
import type { ServeOptions, Server } from "./serve.ts";

export type { AuthConfig } from "./config/auth.ts";
export type { AgentConfig, Config, Customer, McpConfig, ToolCall, ToolConfig } from "./config/define.ts";
export { defineConfig, defineTool } from "./config/define.ts";
export type { MemoryStoresConfig } from "./config/memory-stores.ts";
export type { EmailConfig, Notice, NotifyConfig, SlackConfig } from "./config/notify-types.ts";
export { email, slack } from "./config/notify-types.ts";
export type { PackagesConfig, RegistriesConfig } from "./config/packages.ts";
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
export type { SecretsConfig } from "./config/secrets.ts";
export type { ServiceConfig } from "./config/services.ts";
export type { Handler, HandlerOptions, ServeOptions, Server, SignedInUser };

/** Node 20 cannot import a TypeScript file by itself, so a config may be given as its file's path. */
async function loaded(config: Config | string): Promise<Config> {
  return typeof config === "string" ? (await import("./config/load.ts")).loadConfig(config) : config;
}

/** Starts Tenantry inside this process, from a config or the path of its file. Resolves once it takes requests. */
export async function serve(config: Config | string, options?: ServeOptions): Promise<Server> {
  // Loaded only now, so that importing `defineTool` does not cost a whole server.
  return (await import("./serve.ts")).serve(await loaded(config), options);
}

/** Starts Tenantry inside this process with no port, for you to mount under a path of your own server. */
export async function createHandler(config: Config | string, options?: HandlerOptions): Promise<Handler> {
  return (await import("./handler.ts")).createHandler(await loaded(config), options);
}
