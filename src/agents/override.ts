// Applies what a tenant wrote to what the operator gives an agent.
import { createHash } from "node:crypto";
import type { CheckedApproval, Policy } from "../config/policy.ts";
import type { Overrides, ToolChoice, ToolSpec } from "../db/tables/records.ts";
import type { McpServer } from "../tools/mcp-server.ts";
import { acceptAny, CLIENT_EFFECT, type Tool } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { type Catalog, checkAllowed, choiceFor, TOOLSET } from "./catalog.ts";

const ASK: CheckedApproval = { roles: [], people: 1, forced: true };
const SERVER_TIMEOUT_MS = 60_000;

export function override(catalog: Catalog, agent: Agent, overrides: Overrides, base?: Agent): Agent {
  const { model, system, tools, mcp, skills } = overrides;
  if ([model, system, tools, mcp, skills].every((part) => part === undefined)) return agent;
  checkAllowed(catalog, overrides, base);
  const added = (mcp ?? []).map(
    ({ name, url }): McpServer => ({
      name,
      address: { url, headers: {} },
      trusted: false,
      timeoutMs: SERVER_TIMEOUT_MS,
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
