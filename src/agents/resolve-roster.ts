// Brings a session's roster into the form that workers run.
import { isWithin } from "../config/member-checks.ts";
import { Refusal } from "../db/refusal.ts";
import type { AgentSpec, Roster, RosterEntry } from "../db/tables/records.ts";
import type { Agent } from "./agent.ts";
import type { Catalog } from "./catalog.ts";
import { describeAgent, NO_PARTS } from "./describe.ts";
import type { Member } from "./members.ts";
import type { Pinned } from "./resolve.ts";
import { configMember } from "./tailor.ts";

const INLINE = {
  name: "general-purpose",
  description: "Has your model and tools, and no instructions but the prompt that you give it.",
  system: null,
};
const ADVISOR = {
  name: "anthropic.advisor",
  description:
    "An advisor to consult when you plan, when you are stuck, and before you finish. " +
    "It cannot see this conversation, so tell it all that it needs to know.",
  system: "You advise another agent on its work. Answer with concrete advice.",
};

/** `ofTenant` makes an agent of a definition that a tenant wrote. */
export function rosterMembers(
  catalog: Catalog,
  session: Pinned,
  coordinator: Agent,
  { agents, inline, advisor }: Roster,
  ofTenant: (id: string, version: number, spec: AgentSpec) => Agent,
): Member[] {
  const { multiagent: _, overrides: __, ...own } = session.agent;
  const { id, version } = coordinator;
  const listed = (entry: RosterEntry | "self"): Member[] => {
    if (entry === "self") return [{ agent: coordinator, shown: { id, version, spec: own } }];
    if (!entry.ofConfig) {
      const shown = { ...entry, spec: entry.spec as AgentSpec };
      return [{ agent: ofTenant(entry.id, entry.version, shown.spec), shown }];
    }
    const agent = configMember(catalog, entry.id, session.tenant_id, session.computed);
    if (!agent) return [];
    refuseWiderShell(coordinator, agent);
    return [{ agent, shown: { id: agent.id, version: agent.version, spec: describeAgent(agent) } }];
  };
  const members = agents.flatMap(listed);
  if (inline)
    members.push({
      agent: { ...coordinator, description: INLINE.description, system: null },
      shown: { id, version, spec: { ...own, ...INLINE }, type: "inline" },
    });
  if (advisor) {
    const spec = { ...NO_PARTS, ...ADVISOR, model: { id: advisor } };
    members.push({ agent: ofTenant(ADVISOR.name, 1, spec), shown: { id, version, spec, type: "advisor" } });
  }
  return members;
}

/** A session has one sandbox, so a member's shell would reach all that the session does. */
function refuseWiderShell({ network, networkBound }: Agent, member: Agent): void {
  if (member.builtins.bash && ![network, networkBound].some((hosts) => isWithin(hosts, member.network)))
    throw new Refusal(
      "forbidden",
      `The member "${member.id}" has bash, and this session's network has hosts that the config does not give that agent. ` +
        "Use an environment with fewer hosts, or have the operator add them to the member's network.",
    );
}
