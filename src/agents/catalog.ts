import type { CheckedConfig } from "../config/check.ts";
import type { BuiltinName } from "../config/define.ts";
import type { Registries } from "../config/packages.ts";
import type { Service } from "../config/services.ts";
import { type Caps, DEFAULT_CAPS } from "../config/settings.ts";
import { type Cipher, secretCipher } from "../db/cipher.ts";
import { Refusal } from "../db/refusal.ts";
import { deriveKey, type ServerSecret, toolSecret } from "../db/secret.ts";
import type { AgentSpec, Overrides, Roster, RosterEntry, ToolChoice, ToolSpec, Toolset } from "../db/tables/records.ts";
import { hostOf, matchesHost, portOf } from "../net/hosts.ts";
import { type Prices, priceOf, priceTable } from "../tenants/prices.ts";
import type { Tool } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { configTools } from "./config-agents.ts";

/** The built-ins that a toolset speaks of. */
export const TOOLSET = [
  "bash",
  "read",
  "write",
  "edit",
  "glob",
  "grep",
  "web_fetch",
  "web_search",
] as const satisfies BuiltinName[];

/** The operator's agents, and what the operator lets tenants' own agents use. */
export interface Catalog {
  agents: ReadonlyMap<string, Agent>;
  /** What relative paths in the config resolve against. */
  folder: string;
  /** For what a session keeps of its computed MCP servers. */
  cipher: Cipher;
  revisionKey: Buffer;
  /** Keys the digests that allowances' totals are stored under. */
  allowanceKey: Buffer;
  prices: Prices;
  caps: Caps;
  models: readonly string[] | undefined;
  builtins: readonly BuiltinName[];
  network: string[];
  tools: Tool[];
  services: readonly Service[];
  registries: Registries | undefined;
  /** Set where the config is being edited. */
  editing?: Editing | undefined;
}

/** What lets an edit reach the parts of a session that the config's functions gave. */
export interface Editing {
  /** A session that is older asks the functions again when it wakes. */
  loadedAt: Date;
  /** Told of each skill's folder before it is read. */
  readsSkill(folder: string): void;
}

/** `sandboxed`: whether a shell would run under bubblewrap, as far as this process knows. */
export function makeCatalog(
  config: CheckedConfig,
  agents: Catalog["agents"],
  sandboxed: boolean,
  secret: ServerSecret,
): Catalog {
  const { models, network, builtins = TOOLSET.filter((name) => name !== "bash" || sandboxed) } = config.tenantAgents;
  return {
    agents,
    folder: config.folder,
    services: config.services,
    registries: config.registries,
    cipher: secretCipher(secret),
    revisionKey: deriveKey(secret, "revisions"),
    allowanceKey: deriveKey(secret, "allowances"),
    prices: priceTable(config.prices),
    caps: { ...DEFAULT_CAPS, ...config.caps },
    models,
    builtins,
    network,
    tools: configTools(config.tenantAgents.tools, () => toolSecret(secret)),
  };
}

/** Every tool that the config defines, once for each agent that has it. */
export const definedTools = ({ agents, tools }: Catalog): Tool[] => [
  ...[...agents.values()].flatMap((agent) => agent.tools),
  ...tools,
];

export const choiceFor = ({ all, each }: Toolset, name: string): ToolChoice =>
  each.find((choice) => choice.name === name) ?? all;

/** Refuses what a tenant wrote if the operator does not allow it. `base` is the config's agent that it overrides. */
export function checkAllowed(
  { models, prices, builtins, network }: Catalog,
  { model, tools, mcp }: Overrides,
  base?: Agent,
): void {
  if (model && model.id !== base?.model && !(models?.includes(model.id) ?? priceOf(prices, model.id)))
    refuse(`The model ${JSON.stringify(model.id)}`, "models");
  for (const { name, enabled } of tools?.builtins?.each ?? []) {
    if (enabled && !builtins.includes(name as BuiltinName) && !base?.builtins[name as BuiltinName])
      refuse(`The built-in ${name}`, "builtins");
  }
  for (const url of (mcp ?? []).map((server) => new URL(server.url)))
    if (!matchesHost(network, hostOf(url), portOf(url))) refuse(`The host ${url.host}`, "network");
}

/** What a tenant wrote, as it is to be stored: with what its toolsets leave to a default made definite. */
export function settled<Spec extends Overrides>(catalog: Catalog, spec: Spec, base?: Agent): Spec {
  const { tools } = spec;
  if (!tools) return spec;
  const own = operatorsServers(base);
  const servers = tools.servers.map(({ server, all, each }) => {
    // As in Managed Agents, a tenant's server asks unless told otherwise. The operator's tools keep the approvals that they have.
    const definite = <Choice extends ToolChoice>(choice: Choice): Choice => ({
      ...choice,
      ask: choice.ask ?? !own.includes(server),
    });
    return { server, all: definite(all), each: each.map(definite) };
  });
  return {
    ...spec,
    tools: { ...tools, servers, builtins: tools.builtins && withinBounds(catalog, tools.builtins, base) },
  };
}

/** Shows the built-ins that a toolset's default would turn on, but the operator does not allow, as turned off. */
function withinBounds({ builtins: open }: Catalog, builtins: Toolset, base: Agent | undefined): Toolset {
  const closed = TOOLSET.filter(
    (name) => !open.includes(name) && !base?.builtins[name] && choiceFor(builtins, name).enabled,
  );
  return { ...builtins, each: [...builtins.each, ...closed.map((name) => ({ name, enabled: false, ask: false }))] };
}

/** The servers that a toolset can name without listing them. */
function operatorsServers(base: Agent | undefined): string[] {
  return ["app", ...(base?.mcp.map(({ name }) => name) ?? [])];
}

/** Each MCP server needs a toolset, and each toolset a server. */
export function checkServers({ tools, mcp }: AgentSpec, base?: Agent): void {
  const own = operatorsServers(base);
  const unused = mcp.find(({ name }) => !tools.servers.some(({ server }) => server === name));
  if (unused)
    throw new Refusal(
      "invalid",
      `No mcp_toolset names the MCP server "${unused.name}". Add one to tools, or remove the server.`,
    );
  const unknown = tools.servers.find(({ server }) => !own.includes(server) && !mcp.some(({ name }) => name === server));
  if (unknown)
    throw new Refusal(
      "invalid",
      `An mcp_toolset names the server "${unknown.server}". Add it to mcp_servers, or remove the toolset.`,
    );
}

export const takesOffered = ({ servers }: ToolSpec): boolean => servers.some(({ server }) => server === "app");

/** The members that are not the coordinator itself. */
export const entriesOf = (roster: Roster | undefined): RosterEntry[] =>
  roster?.agents.filter((entry) => entry !== "self") ?? [];

/** For a tenant's agent as it is written. One that is stored only loses a tool that the operator takes back. */
export function checkOffered({ tools: offered }: Catalog, { tools }: Overrides): void {
  if (tools && takesOffered(tools) && offered.length === 0) refuse("The toolset app", "tools");
  for (const { name, enabled } of tools?.servers.find(({ server }) => server === "app")?.each ?? [])
    if (enabled && !offered.some((tool) => tool.name === name)) refuse(`The tool ${JSON.stringify(name)}`, "tools");
}

function refuse(what: string, key: string): never {
  throw new Refusal(
    "forbidden",
    `${what} is not open to tenants' agents here. The operator can change that with tenantAgents.${key}.`,
  );
}
