// Which of the config's functions a session has yet to ask.
import type { AgentFunctions } from "../config/schema.ts";
import type { Roster } from "../db/tables/records.ts";
import type { Computed } from "../db/tables/sessions.ts";
import type { Tool } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { type Catalog, entriesOf } from "./catalog.ts";

export function unanswered(
  catalog: Catalog,
  id: string,
  stored: Computed,
): { parts: (keyof AgentFunctions)[]; tools: Tool[] } {
  const agent = catalog.agents.get(id);
  return {
    parts: (Object.keys(agent?.functions ?? {}) as (keyof AgentFunctions)[]).filter((part) => !(part in stored)),
    tools: (agent ?? catalog).tools.filter(
      ({ name, available }) => available && !Object.hasOwn(stored.tools ?? {}, name),
    ),
  };
}

export function unansweredMembers(catalog: Catalog, roster: Roster | undefined, stored: Computed): Agent[] {
  return entriesOf(roster).flatMap(({ id, ofConfig }) => {
    const [agent, known] = [ofConfig && catalog.agents.get(id), answersOf(stored, id)];
    if (!agent || known === false) return [];
    return (known ? lacksAnswers(catalog, id, known) : isConditional(agent)) ? [agent] : [];
  });
}

export function lacksAnswers(catalog: Catalog, id: string, stored: Computed): boolean {
  return Object.values(unanswered(catalog, id, stored)).some(({ length }) => length > 0);
}

/** Whether a session must ask the config's functions before it can have this agent as a member. */
export const isConditional = ({ available, functions, tools }: Agent): boolean =>
  Boolean(available) || Object.keys(functions).length > 0 || tools.some((tool) => tool.available);

export function answersOf(computed: Computed | null, member: string): Computed | false | undefined {
  return computed?.members && Object.hasOwn(computed.members, member) ? computed.members[member] : undefined;
}
