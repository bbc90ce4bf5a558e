// What an agent of the config must be to serve as another's member.
import type { CheckedAgent } from "./schema.ts";
import { suggest } from "./suggest.ts";

export const MAX_MEMBERS = 20;

export const whyNoMember = (id: string): string =>
  `${id} delegates to other agents itself, and delegation is one level deep. Name those agents instead.`;

/** Compares patterns as they are written, so in doubt the answer is no. */
export function isWithin(hosts: readonly string[], bound: readonly string[]): boolean {
  return bound.includes("*") || hosts.every((host) => bound.includes(host));
}

export function memberMistakes(own: string, agent: CheckedAgent, agents: Record<string, CheckedAgent>): string[] {
  return agent.members.flatMap((id, index) => {
    const mistake = (text: string): string[] => [`members[${index}] ${text}`];
    const member = Object.hasOwn(agents, id) ? agents[id] : undefined;
    if (!member) return mistake(`names "${id}", which is not in agents. ${suggest(id, Object.keys(agents))}`);
    if (agent.members.indexOf(id) < index || Object.hasOwn(agent.subagents, id))
      return mistake(`names "${id}", which it already delegates to. Take one out.`);
    if (id === own) return [];
    if (member.members.length + Object.keys(member.subagents).length > 0)
      return mistake(`cannot be used: ${whyNoMember(id)}`);
    if (agent.functions.network) return [];
    if (member.builtins.web_fetch && agent.network.length === 0)
      return mistake(`has web_fetch, and can reach only what its coordinator can. Give ${own} a "network".`);
    if (member.builtins.bash && !member.functions.network && !isWithin(agent.network, member.network))
      return mistake(`has bash, which would reach all of ${own}'s network. Add those hosts to the "network" of ${id}.`);
    return [];
  });
}
