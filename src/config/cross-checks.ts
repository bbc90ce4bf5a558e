// Mistakes that show only when two keys are compared.
import { CLI_NAMES } from "./builtins.ts";
import type { BuiltinName } from "./define.ts";
import { memberMistakes } from "./member-checks.ts";
import { coversTool, parseRule } from "./permission-rule.ts";
import { policyMistakes } from "./policy-checks.ts";
import type { CheckedAgent, ParsedConfig } from "./schema.ts";
import { suggest } from "./suggest.ts";

export function crossCheck(config: ParsedConfig): string[] {
  const readsFiles = (agent: CheckedAgent): boolean =>
    [agent, ...agent.members.map((id) => config.agents[id])].some(
      (each) => each?.builtins?.read || each?.builtins?.bash,
    );
  const ofAgents = Object.entries(config.agents).flatMap(([id, agent]) =>
    [
      ...(agent.builtins.web_fetch && agent.network.length === 0 && !agent.functions.network
        ? ['builtins.web_fetch can reach no host. List them in "network", or write ["*"] for every public one.']
        : []),
      ...(agent.memory && !readsFiles(agent)
        ? ['memory is a folder, and this agent cannot read files. Add builtins: { read: "allow", write: "allow" }.']
        : []),
      ...(agent.memoryStores && !readsFiles(agent)
        ? ['memoryStores are folders, and this agent cannot read files. Add builtins: { read: "allow" }.']
        : []),
      ...(agent.secrets && !agent.builtins.bash && agent.members.length === 0
        ? ['secrets are for a shell, and this agent has none. Add builtins: { bash: "allow" }.']
        : []),
      ...(agent.secrets && agent.network.length === 0 && !agent.functions.network
        ? ['secrets can reach no host. List their hosts in "network" too.']
        : []),
      ...(agent.handoff && agent.lifecycle === "ephemeral"
        ? ["handoff needs a conversation, and an ephemeral session takes one message. Take out one of them."]
        : []),
      ...ruleMistakes(agent),
      ...subagentMistakes(agent),
      ...memberMistakes(id, agent, config.agents),
    ].map((mistake) => `agents.${id}.${mistake}`),
  );
  const unlinked = config.publicUrl === undefined && config.notify.some(({ type }) => type !== "function");
  const ofNotices = unlinked
    ? ['publicUrl is missing, and notices link to the console. Give its address, such as "https://agents.example.com".']
    : [];
  return [...ofAgents, ...policyMistakes(config), ...ofNotices];
}

/** A misspelt deny rule would silently deny nothing. */
function ruleMistakes(agent: CheckedAgent): string[] {
  const { permissions, builtins, tools, subagents, skills, mcp, lifecycle, functions } = agent;
  const names = [
    ...Object.keys(builtins).map((name) => CLI_NAMES[name as BuiltinName]),
    ...Object.entries(tools).map(([name, { client }]) => `mcp__${client ? "client" : "app"}__${name}`),
    ...(skills.length > 0 || functions.skills ? ["Skill"] : []),
    ...(Object.keys(subagents).length + agent.members.length > 0 ? ["Agent"] : []),
  ];
  // A rule for a built-in that the agent lacks does no harm, and lets agents share a list.
  const servers = [...Object.keys(mcp), ...(lifecycle === "multi-agent" || agent.handoff ? ["team"] : [])];
  const known = [...new Set([...names, ...Object.values(CLI_NAMES)])];
  return Object.entries(permissions).flatMap(([kind, rules]) =>
    rules.flatMap((text, index) => {
      const key = `permissions.${kind}[${index}]`;
      const rule = parseRule(text);
      if (!rule) return [`${key} is not a rule. Write Tool or Tool(pattern), such as "Bash(npm test *)".`];
      if (rule.pattern && rule.tool.startsWith("mcp__"))
        return [`${key} has a pattern, which only built-ins take. Use "rules" instead.`];
      if (servers.some((name) => `${rule.tool}__`.startsWith(`mcp__${name}__`))) return [];
      if (functions.mcp && /^mcp__(?!app(__|$))/.test(rule.tool)) return [];
      if (known.some((name) => coversTool(rule.tool, name))) return [];
      return [`${key} names ${rule.tool}, which this agent does not have. ${suggest(rule.tool, known)}`];
    }),
  );
}

function subagentMistakes({ subagents, builtins, tools, mcp, functions }: CheckedAgent): string[] {
  // Any other name may be that of a server which the function gives.
  if (functions.mcp) return [];
  const names = [...Object.keys(builtins), ...Object.keys(tools), ...Object.keys(mcp)];
  return Object.entries(subagents).flatMap(([id, subagent]) =>
    subagent.tools
      .filter((name) => !names.includes(name))
      .map((name) => `subagents.${id}.tools names "${name}", which its agent does not have. ${suggest(name, names)}`),
  );
}
