// `multiagent`, as it is sent and as it is shown.
import type {
  BetaManagedAgentsAdvisor,
  BetaManagedAgentsMultiagent20261001,
} from "@anthropic-ai/sdk/resources/beta/agents/agents";
import { z } from "@hono/zod-openapi";
import type { WantedRoster } from "../../agents/pin-roster.ts";
import { MAX_MEMBERS } from "../../config/member-checks.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Roster, RosterEntry } from "../../db/tables/records.ts";
import { identifier, reference } from "./fields.ts";

const only = <Type extends string>(type: Type): z.ZodObject<{ type: z.ZodLiteral<Type> }> =>
  z.strictObject({ type: z.literal(type) });
const model = identifier(200);
const [self, agent] = [only("self"), only("agent").extend({ id: reference, version: z.int32().min(1).nullish() })];
const orId = (value: unknown): unknown => (typeof value === "string" ? { type: "agent", id: value } : value);
const ENTRY = { type: ["string", "object"] as ["string", "object"], description: "An agent's id, or a reference." };
const member = z.preprocess(orId, z.discriminatedUnion("type", [agent, self])).openapi(ENTRY);
const entry = z
  .preprocess(orId, z.discriminatedUnion("type", [agent, self, only("advisor").extend({ model })]))
  .openapi(ENTRY);
const [enabled, disabled] = [only("enabled"), only("disabled")];

export const multiagent = z.discriminatedUnion("type", [
  only("coordinator").extend({
    agents: z
      .array(entry)
      .min(1)
      .max(MAX_MEMBERS)
      .refine((list) => list.filter(({ type }) => type === "advisor").length < 2, "Give one advisor at most."),
  }),
  only("multiagent_20261001").extend({
    advisor: z.discriminatedUnion("type", [enabled.extend({ model }), disabled]).nullish(),
    subagents: z
      .discriminatedUnion("type", [
        enabled.extend({
          inline_agents: z.discriminatedUnion("type", [enabled, disabled]).nullish(),
          predefined_agents: z.array(member).max(MAX_MEMBERS).nullish(),
        }),
        disabled,
      ])
      .nullish(),
    workflows: z
      .looseObject({ type: z.string() })
      .refine(({ type }) => type === "disabled", "Workflows are not supported. Disable them, and use subagents.")
      .nullish(),
  }),
]);

const wantedOf = (given: z.output<typeof member>): WantedRoster["agents"][0] =>
  given.type === "self" ? "self" : { id: given.id, version: given.version ?? undefined };

const hasSubagents = ({ agents, inline }: WantedRoster): boolean => inline || agents.length > 0;

/** In the dated form, a key that is left out keeps what is stored, and null gives its default. */
export function wantedRoster(sent: z.output<typeof multiagent>, stored: Roster | undefined): WantedRoster {
  const { type } = sent;
  if (type === "coordinator") {
    const agents = sent.agents.flatMap((given) => (given.type === "advisor" ? [] : [wantedOf(given)]));
    return { type, agents, inline: false, advisor: sent.agents.find((each) => each.type === "advisor")?.model ?? null };
  }
  const defaults = { type, agents: [], inline: true, advisor: null };
  const kept = stored?.type === type ? stored : defaults;
  const advisor =
    sent.advisor?.type === "enabled" ? sent.advisor.model : sent.advisor === undefined ? kept.advisor : null;
  if (sent.subagents === undefined) return { ...kept, advisor };
  if (sent.subagents?.type !== "enabled") return { ...defaults, inline: !sent.subagents, advisor };

  const { inline_agents: inline, predefined_agents: agents } = sent.subagents;
  const before = hasSubagents(kept) ? kept : defaults;
  const wanted = {
    type,
    agents: agents === undefined ? before.agents : (agents ?? []).map(wantedOf),
    inline: inline === undefined ? before.inline : inline?.type !== "disabled",
    advisor,
  };
  if (hasSubagents(wanted)) return wanted;
  throw new Refusal("invalid", "multiagent.subagents: Name an agent in predefined_agents, or enable inline_agents.");
}

type WireRoster<Member> =
  | { type: "coordinator"; agents: (Member | BetaManagedAgentsAdvisor)[] }
  | (Omit<BetaManagedAgentsMultiagent20261001, "subagents" | "workflows"> & {
      workflows: { type: "disabled" };
      subagents:
        | { type: "disabled" }
        | { type: "enabled"; inline_agents: { type: "enabled" } | { type: "disabled" }; predefined_agents: Member[] };
    });

/** An agent shows its members as references, and a session whole. `own` stands for "self". */
export function wireRoster<Member>(
  roster: Roster | undefined,
  own: RosterEntry,
  show: (entry: RosterEntry) => Member,
): WireRoster<Member> | null {
  if (!roster) return null;
  const { type, advisor: model, inline } = roster;
  const agents = roster.agents.map((each) => show(each === "self" ? own : each));
  if (type === "coordinator")
    return { type, agents: [...agents, ...(model ? [{ type: "advisor", model } as const] : [])] };
  return {
    type,
    advisor: model ? { type: "enabled", model } : { type: "disabled" },
    subagents: hasSubagents(roster)
      ? { type: "enabled", inline_agents: { type: inline ? "enabled" : "disabled" }, predefined_agents: agents }
      : { type: "disabled" },
    workflows: { type: "disabled" },
  };
}
