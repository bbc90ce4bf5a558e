// Brings a session's agent, wherever it was defined, into the one form that workers run.
import { createHash } from "node:crypto";
import type { CheckedApproval, Policy } from "../config/policy.ts";
import type { AgentSpec, Overrides, ToolChoice, ToolSpec } from "../db/tables/records.ts";
import type { AgentSnapshot, Computed } from "../db/tables/sessions.ts";
import type { McpServer } from "../tools/mcp-server.ts";
import { acceptAny, CLIENT_EFFECT, type Tool } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { type Catalog, checkAllowed, choiceFor, TOOLSET } from "./catalog.ts";
import { withMembers } from "./members.ts";
import { rosterMembers } from "./resolve-roster.ts";
import { availableIn, tailor, tailorRoster } from "./tailor.ts";

const ASK: CheckedApproval = { roles: [], people: 1, forced: true };
const MINUTE_MS = 60_000;

export interface Pinned {
  tenant_id: string;
  agent_id: string;
  agent_version: number;
  agent: AgentSnapshot;
  computed: Computed | null;
  network: string[] | null;
}

/** The config's agent as it is for this session, before any override. Undefined for a tenant's, or if this process lacks it. */
export function baseAgent(
  catalog: Catalog,
  session: Pick<Pinned, "tenant_id" | "agent_id" | "computed">,
): Agent | undefined {
  const { agent_id, tenant_id, computed } = session;
  const agent = catalog.agents.get(agent_id);
  const tailored = agent && tailor(catalog, agent, tenant_id, computed);
  if (!tailored?.roster) return tailored;
  return { ...tailored, roster: tailorRoster(catalog, tailored.roster, tenant_id, computed) };
}

/** Undefined if it is an agent of the config that this process lacks. Refuses one that the operator no longer allows. */
export function resolveAgent(catalog: Catalog, session: Pinned): Agent | undefined {
  const agent = resolveOwn(catalog, session);
  if (!agent?.roster) return agent;
  // A tenant's member has no network of its own, and so the session's.
  const ofTenant = (id: string, version: number, spec: AgentSpec): Agent =>
    tenantsAgent(catalog, { ...session, agent_id: id, agent_version: version }, spec);
  return withMembers(agent, rosterMembers(catalog, session, agent, agent.roster, ofTenant));
}

function resolveOwn(catalog: Catalog, session: Pinned): Agent | undefined {
  const { agent: snapshot, network } = session;
  if (!snapshot.overrides) return tenantsAgent(catalog, session, snapshot);
  const base = baseAgent(catalog, session);
  // An environment can only narrow what the operator gave an agent.
  return base && override(catalog, network ? { ...base, networkBound: network } : base, snapshot.overrides, base);
}

function tenantsAgent(
  catalog: Catalog,
  { agent_id, agent_version: version, network, computed }: Pinned,
  spec: AgentSpec,
): Agent {
  const own = {
    version,
    description: spec.description,
    model: spec.model.id,
    network: network ?? [],
    roster: spec.multiagent,
  };
  return override(
    catalog,
    { ...blankAgent(catalog, agent_id), ...own, tools: availableIn(computed, catalog.tools) },
    spec,
  );
}

/** What a tenant's agent has from the operator. */
export function blankAgent({ caps, tools, network: networkBound }: Catalog, id: string): Agent {
  return {
    id,
    version: 1,
    description: null,
    model: "",
    system: null,
    caps,
    network: [],
    networkBound,
    functions: {},
    tools,
    builtins: {},
    permissions: { allow: [], ask: [], deny: [] },
    subagents: {},
    web: [],
    mcp: [],
    skills: [],
    storedSkills: [],
    skillFolders: [],
    output: undefined,
    memory: undefined,
    lifecycle: "hybrid",
    sleepAfterMs: MINUTE_MS,
    handoff: undefined,
    frontEndTools: true,
  };
}

function override(catalog: Catalog, agent: Agent, overrides: Overrides, base?: Agent): Agent {
  const { model, system, tools, mcp, skills } = overrides;
  if ([model, system, tools, mcp, skills].every((part) => part === undefined)) return agent;
  checkAllowed(catalog, overrides, base);
  const added = (mcp ?? []).map(
    ({ name, url }): McpServer => ({
      name,
      address: { url, headers: {} },
      trusted: false,
      timeoutMs: MINUTE_MS,
      policy: () => "allow",
    }),
  );
  const servers = [...agent.mcp, ...added.filter(({ name }) => !agent.mcp.some((own) => own.name === name))];
  return {
    ...agent,
    ...(model && { model: model.id, effort: model.effort }),
    ...(system !== undefined && { system }),
    ...(skills && { skills: [], skillFolders: [], storedSkills: skills }),
    ...(tools && chooseTools(catalog, { ...agent, mcp: servers }, tools)),
  };
}

function chooseTools(
  catalog: Catalog,
  agent: Agent,
  spec: ToolSpec,
): Pick<Agent, "tools" | "builtins" | "mcp" | "web"> {
  const ofServer = (server: string, name: string): ToolChoice | undefined => {
    const toolset = spec.servers.find((other) => other.server === server);
    return toolset && choiceFor(toolset, name);
  };
  const builtins = TOOLSET.map((name) => {
    const offered = agent.builtins[name] ?? (catalog.builtins.includes(name) ? "allow" : undefined);
    return [name, stricter(offered, spec.builtins ? choiceFor(spec.builtins, name) : undefined)];
  });
  const own = agent.tools.flatMap((tool): Tool[] => {
    const policy = stricter(tool.approval ?? "allow", ofServer("app", tool.name));
    return policy ? [{ ...tool, approval: policy === "allow" ? undefined : policy }] : [];
  });
  return {
    builtins: Object.fromEntries([...builtins, ["ask_user", agent.builtins.ask_user]].filter(([, policy]) => policy)),
    tools: withClientTools(own, spec.client),
    web: [...agent.web, Object.fromEntries(spec.builtins?.each.map(({ name, web }) => [name, web]) ?? [])],
    mcp: agent.mcp
      .filter(({ name }) => spec.servers.some(({ server }) => server === name))
      .map((server) => ({ ...server, policy: (name) => stricter(server.policy(name), ofServer(server.name, name)) })),
  };
}

/** A tenant can turn a tool off or have it ask, but never lift the operator's approval. */
function stricter(offered: Policy | undefined, choice: ToolChoice | undefined): Policy | undefined {
  if (!offered || !choice?.enabled) return undefined;
  return choice.ask ? alwaysAsking(offered) : offered;
}

/** The first approval applies to every call, and the others as before. */
export function alwaysAsking(policy: Policy): CheckedApproval[] {
  const [first = ASK, ...others] = policy === "allow" ? [] : policy;
  return [{ ...first, when: undefined, forced: true }, ...others];
}

/** A name that is taken stays with the tool that has it. */
export function withClientTools(tools: readonly Tool[], offered: ToolSpec["client"]): Tool[] {
  const isFree = ({ name }: { name: string }): boolean =>
    !tools.some((tool) => tool.server === "client" && tool.name === name);
  return [...tools, ...offered.filter(isFree).map(clientTool)];
}

function clientTool({ name, description, schema, ask }: ToolSpec["client"][number]): Tool {
  return {
    server: "client",
    name,
    description,
    inputSchema: schema,
    timeoutMs: 0,
    parse: acceptAny,
    effect: CLIENT_EFFECT,
    approval: ask ? [ASK] : undefined,
    fingerprint: createHash("sha256")
      .update(JSON.stringify([description, schema]))
      .digest("hex"),
    run: () => Promise.reject(new Error("A client runs this tool.")),
  };
}
