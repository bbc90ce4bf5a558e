// Subagents as the CLI takes them. test/multiagent.test.ts pins what each side is then shown.
import type { AgentDefinition, Options } from "@anthropic-ai/claude-agent-sdk";
import { type Agent, everyAgent } from "../agents/agent.ts";
import { COORDINATOR } from "../agents/members.ts";
import type { Skill } from "../agents/skill.ts";
import { coversTool } from "../config/permission-rule.ts";
import type { Tool } from "../tools/tool.ts";
import { PLUGIN } from "./plugin.ts";
import { builtinNames, cliNames, DELEGATE, mcpName, servedAs, suffixOf } from "./tool-names.ts";

/** One for each definition. A copy of the coordinator has nothing that the coordinator lacks. */
const distinctAgents = (agent: Agent): Agent[] =>
  everyAgent(agent).filter((each) => each === agent || each.id !== agent.id);

/** The tools of all of a process's agents. */
export function servedTools(agent: Agent): Tool[] {
  return distinctAgents(agent).flatMap((owner) => owner.tools.map((tool) => servedAs(agent, owner, tool)));
}

/** The skills of all of a process's agents. */
export function servedSkills(agent: Agent): Skill[] {
  return distinctAgents(agent).flatMap((owner) => skillsOf(agent, owner));
}

const skillsOf = (agent: Agent, owner: Agent): Skill[] =>
  owner.skills.map((skill) => ({ ...skill, name: skill.name + suffixOf(agent, owner) }));

const toolsOf = (agent: Agent, owner: Agent): string[] => [
  ...builtinNames(owner),
  ...owner.tools.map((tool) => mcpName(servedAs(agent, owner, tool))),
];

/** A process has the tools of all its agents, and `agent` then narrows the main thread to the coordinator's. */
export function agentOptions(agent: Agent, notes: readonly string[]): Pick<Options, "tools" | "agents" | "agent"> {
  const subagents = Object.entries(agent.subagents);
  const agents = Object.fromEntries(
    subagents.map(([name, { description, system, tools, model, member }]) => [
      name,
      member
        ? definitionOf(agent, member, description, notes)
        : { description, prompt: system, model, tools: cliNames(agent, tools) },
    ]),
  );
  const mainOnly = [...(subagents.length > 0 ? [DELEGATE] : []), ...(agent.skills.length > 0 ? ["Skill"] : [])];
  const tools = [...new Set(everyAgent(agent).flatMap(builtinNames)), ...mainOnly];
  if (everyAgent(agent).length === 1) return { tools, agents };
  const own = { description: "The coordinator.", prompt: "", tools: [...toolsOf(agent, agent), ...mainOnly] };
  return { tools, agents: { ...agents, [COORDINATOR]: own }, agent: COORDINATOR };
}

function definitionOf(agent: Agent, member: Agent, description: string, notes: readonly string[]): AgentDefinition {
  const tools = toolsOf(agent, member);
  return {
    // The CLI lists an agent that has no tools as having all.
    description: tools.length > 0 ? description : `${description} It has no tools, whatever is listed.`,
    prompt: [member.system ?? "", ...notes].join("\n\n").trim(),
    model: member.model,
    ...(member.effort && { effort: member.effort }),
    tools,
    // Loaded at its start, since the Skill tool would offer it every agent's skills and the CLI's own.
    skills: skillsOf(agent, member).map(({ name }) => `${PLUGIN}:${name}`),
  };
}

/** The process's deny and ask rules, with each member's for its own tools under the names that those are served by. */
export function permissionRules(agent: Agent): { deny: string[]; ask: string[] } {
  const [, ...members] = distinctAgents(agent);
  const rules = (kind: "deny" | "ask"): string[] => [
    ...agent.permissions[kind],
    ...members.flatMap((member) =>
      member.tools
        .filter((tool) => member.permissions[kind].some((rule) => coversTool(rule, mcpName(tool))))
        .map((tool) => mcpName(servedAs(agent, member, tool))),
    ),
  ];
  // That keeps the coordinator's own definition out of the list of whom it can delegate to.
  const hidden = everyAgent(agent).length > 1 ? [`${DELEGATE}(${COORDINATOR})`] : [];
  return { deny: [...rules("deny"), ...hidden], ask: rules("ask") };
}
