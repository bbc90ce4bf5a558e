import type { AuthConfig } from "./auth.ts";
import type { MemoryStoresConfig } from "./memory-stores.ts";
import type { NotifyConfig } from "./notify-types.ts";
import type { PackagesConfig, RegistriesConfig } from "./packages.ts";
import type { AllowanceConfig, ApprovalConfig, Rule, RuleConfig } from "./policy-types.ts";
import type { ProviderSettings } from "./providers.ts";
import type { SecretsConfig } from "./secrets.ts";
import type { ServiceConfig } from "./services.ts";
import type { CapsConfig, PriceConfig } from "./settings.ts";

/** A number and a unit, in any letter case: "500ms", "60s", "5m", "72h", "7d". */
export type Duration = string;

/** What running a call again would do: nothing ("none"), nothing more ("idempotent"), or harm ("once"). */
export type Effect = "none" | "idempotent" | "once";

/** A JSON Schema, of any draft from 4 to 2020-12, that describes an object. */
export type JsonSchema = { readonly [keyword: string]: unknown };

/** Whom an agent works for. None of it comes from the model. */
export interface Customer {
  tenant: { id: string; vars: Record<string, string> };
  user: { id: string; roles: string[] };
}

/** A value, or a function that gives it once for each new session. */
export type PerCustomer<Value> = Value | ((customer: Customer) => Value | Promise<Value>);

export type Condition = (customer: Customer) => boolean | Promise<boolean>;

/** Who a tool is running for. */
export interface ToolCall extends Customer {
  /** Unique to this call: use it as an idempotency key. */
  id: string;
  /** `metadata` comes from the caller: never authorize on it. */
  session: { id: string; metadata: Record<string, string> };
  /** The ids of the people who allowed it. */
  approvedBy: string[];
  /** Aborted when the turn is interrupted or the tool's time is up. */
  signal: AbortSignal;
  /** The caller's own token for a URL, refreshed. If they have none, this throws, and the call waits until they do. */
  credential(url: string | URL): Promise<string>;
  /** Sends JSON to the front end, such as what a card shows. The model never sees it. */
  show(value: unknown): void;
}

/** Structural, because the user's zod may be another copy or version than ours. */
interface ZodSchema<Output = object> {
  readonly "~standard": { readonly types?: { readonly output: Output } | undefined };
}

type InputSchema = ZodSchema | (JsonSchema & { readonly "~standard"?: never });
type InputOf<Schema> = Schema extends ZodSchema<infer Output> ? Output : Record<string, unknown>;

export type BuiltinName =
  "bash" | "read" | "write" | "edit" | "glob" | "grep" | "web_fetch" | "web_search" | "ask_user";

export interface SubagentConfig {
  /** Tells the agent when to use it. */
  description: string;
  system: string;
  /** Names from its agent's `tools`, `builtins` and `mcp`. Default: none. */
  tools?: readonly string[];
  /** Default: its agent's. */
  model?: string;
}

/** Give one of the two lists. A domain covers its subdomains. */
interface DomainsConfig {
  allowedDomains?: readonly string[];
  blockedDomains?: readonly string[];
}

export interface WebConfig {
  fetch?: DomainsConfig & { maxContentTokens?: number };
  /** A domain may go on with a path, as in `example.com/blog`. */
  search?: DomainsConfig & { userLocation?: { city?: string; region?: string; country?: string; timezone?: string } };
}

export interface ToolConfig<Input = Record<string, unknown>, Schema = InputSchema, Field = string> {
  /** Tells the model what the tool does and when to use it. */
  description: string;
  /** A zod object schema, or a plain JSON Schema. */
  input: Schema;
  /** Default: "once". */
  effect?: Effect;
  /** Default: "60s". */
  timeout?: Duration;
  /** Whether a new session has it, and whether a call may run. Default: always. */
  available?: Condition;
  /** The URLs that `run` will ask `call.credential` for. The call does not start until the caller has connected them. */
  credentials?: readonly string[];
  /** Has a person approve the call first. `{}` always asks. Of a list, each that applies must be met. */
  approval?: ApprovalConfig<Input, Field> | readonly ApprovalConfig<Input, Field>[];
  /** Limits on what its calls add up to. */
  allowances?: readonly AllowanceConfig<Input, Field>[];
  /** A string reaches the model as text, any other value as JSON, and a throw as an error. */
  run?(input: Input, call: ToolCall): unknown;
  /** In place of `run`: each call is a signed POST to this URL. */
  url?: string;
  /** With `url`: the Standard Webhooks secret that signs calls. Default: one derived from the server's. */
  secret?: string;
  /** In place of `run`: the client runs it, such as the user's browser, and sends its result. */
  client?: true;
}

type Policy = "allow" | "ask" | ApprovalConfig | readonly ApprovalConfig[];

/** Give `url`, or else `command`. */
export interface McpConfig {
  /** Of a Streamable HTTP server. */
  url?: string;
  headers?: Record<string, string>;
  /** A program that serves on standard input and output. It runs outside the sandbox, once for each live session. */
  command?: string;
  args?: readonly string[];
  env?: Record<string, string>;
  /** One setting for all its tools, or one for each that the agent is to have. Default: "allow". */
  tools?: "allow" | "ask" | Record<string, Policy>;
  /** For one call. Default: "60s". */
  timeout?: Duration;
}

export interface AgentConfig {
  model: PerCustomer<string>;
  description?: string;
  /** Whether it exists for a user. Default: always. */
  available?: Condition;
  /** The system prompt. Only admins are shown one that a function gave. */
  system?: PerCustomer<string>;
  /** Each key is a tool's name. */
  tools?: Record<string, ToolConfig<object>>;
  /** Built-ins that are not listed do not exist for the agent. */
  builtins?: Partial<Record<BuiltinName, Policy>>;
  /** Rules in the CLI's syntax, such as `Bash(npm test *)` or `Read(docs/**)`. */
  permissions?: { allow?: readonly string[]; ask?: readonly string[]; deny?: readonly string[] };
  subagents?: Record<string, SubagentConfig>;
  /** The ids of agents that it can delegate to, each with its own model, prompt and tools. Its own id gives copies of itself. */
  members?: readonly string[];
  /** Narrows `web_fetch` and `web_search`. */
  web?: WebConfig;
  /** Folders that each hold a SKILL.md, relative to the config file. */
  skills?: PerCustomer<readonly string[]>;
  /** MCP servers by name. */
  mcp?: PerCustomer<Record<string, McpConfig>>;
  /** Each turn must end with a value of this shape, which is given as `output` on the idle event. */
  output?: InputSchema;
  /** Hosts that its shell and `web_fetch` may reach, such as `api.example.com` or `*.example.com`. Default: none. */
  network?: PerCustomer<readonly string[]>;
  /** A folder that is kept across sessions, for each user or for the whole tenant. Default: none. */
  memory?: "user" | "tenant";
  /** Memory stores that each of its sessions has mounted. */
  memoryStores?: MemoryStoresConfig;
  /** What its shell has installed, from the config's `registries`. */
  packages?: PackagesConfig;
  /** Environment variables whose values its shell can send to their hosts, and cannot read. */
  secrets?: SecretsConfig;
  /** What a session does when it is idle. Default: "hybrid", which sleeps after `sleepAfter`. */
  lifecycle?: "ephemeral" | "long-running" | "hybrid" | "multi-agent";
  /** Overrides the config's. */
  caps?: CapsConfig;
  /** How long a session that is idle, or waits on a person, keeps its process. Default: "60s". */
  sleepAfter?: Duration;
  /** Lets a person with this role be asked for, take a conversation, and give it back. */
  handoff?: { to: string };
  /** Whether it takes the tools that a front end offers with a message. Default: true. */
  frontEndTools?: boolean;
}

export interface Config extends ProviderSettings {
  /** Each key is an agent's id, in every tenant. */
  agents: Record<string, AgentConfig>;
  /** The hard gate. No allow rule, grant or approval gets past these. */
  rules?: readonly (Rule | RuleConfig)[];
  /** Outside services, by name, at which tools act with each user's own credential. */
  services?: Record<string, ServiceConfig>;
  /** Lets users in with JSON Web Tokens from your identity provider, or from several. */
  auth?: AuthConfig | readonly AuthConfig[];
  /** Told of every tenant's approvals: `slack({ … })`, `email({ … })`, or a function. */
  notify?: readonly NotifyConfig[];
  /** Where people open the console, such as `https://agents.example.com`. Notices link to it. */
  publicUrl?: string;
  /** Origins whose pages may call the API, such as `https://app.example.com`. Default: none. */
  cors?: readonly string[];
  /** By model. Adds to the built-in table. */
  prices?: Record<string, PriceConfig>;
  /** Where pip and npm packages come from. Default: nowhere. */
  registries?: RegistriesConfig;
  /** Non-public hosts that sandboxes and tenant-supplied URLs may reach. */
  privateHosts?: readonly string[];
  /**
   * "auto", the default, uses bubblewrap where it works and otherwise refuses agents with a shell. "bubblewrap" refuses
   * to start without it. With "none", an agent's shell runs as the server's user and can read all that the server can.
   */
  sandbox?: "auto" | "bubblewrap" | "none";
  caps?: CapsConfig;
  /** What the agents that tenants define or override through the API may use. */
  tenantAgents?: {
    /** Default: any model that has a price. */
    models?: readonly string[];
    /** Default: all, but `bash` only under bubblewrap. */
    builtins?: readonly BuiltinName[];
    /** The hosts that their environments and MCP servers may reach. Default: every public one. */
    network?: readonly string[];
    /** Tools that their own agents can take, with an `mcp_toolset` named "app". Default: none. */
    tools?: Record<string, ToolConfig<object>>;
  };
  /** An idle session that has not changed for this long is deleted. Default: never. */
  retention?: Duration;
  /** Keeps what the model is sent at each step, for admins to read. Default: false, but true under `tenantry dev`. */
  recordRequests?: boolean;
}

/** Gives a config its types. It is checked when the server starts. */
export function defineConfig(config: Config): Config {
  return config;
}

/** Infers the type of `run`'s input from the tool's schema. */
export function defineTool<Schema extends InputSchema>(
  tool: ToolConfig<InputOf<Schema>, Schema, keyof InputOf<Schema> & string> &
    ({ run: unknown } | { url: string } | { client: true }),
): ToolConfig<InputOf<Schema>, Schema> {
  return tool;
}
