// Runs the functions of an agent's definition. They are the operator's code, so no transaction may wait for this.
import { resolve } from "node:path";
import type { Logger } from "pino";
import { z } from "zod";
import type { Condition, Customer } from "../config/define.ts";
import { describeIssue } from "../config/fields.ts";
import { type AgentFunction, type AgentFunctions, COMPUTABLE } from "../config/schema.ts";
import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { Roster, SessionPlan } from "../db/tables/records.ts";
import type { Computed } from "../db/tables/sessions.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { getTenant } from "../tenants/tenants.ts";
import { inTime, TooSlow } from "../tools/in-time.ts";
import type { Agent } from "./agent.ts";
import { answersOf, isConditional, lacksAnswers, unanswered, unansweredMembers } from "./answers.ts";
import { type Catalog, takesOffered } from "./catalog.ts";
import { configSkills } from "./config-skills.ts";
import { noSuchAgent, tenantsAgent } from "./find.ts";
import type { Skill } from "./skill.ts";

const MAX_CHARS = 1_000_000;
const ANSWER = z.boolean("is not true or false. Return one of them.");

export interface ComputeContext {
  catalog: Catalog;
  db: { queries: Queries };
  log: Logger;
}

/** Asks the config's functions about one user. */
export class Definitions {
  readonly #context: ComputeContext;
  readonly #principal: Principal;
  #customer: Promise<Customer> | undefined;

  constructor(context: ComputeContext, principal: Principal) {
    this.#context = context;
    this.#principal = principal;
  }

  /** What a new session of an agent is to keep. Refuses an agent that is not available as one that does not exist. */
  async forNewSession({ id, version, overrides }: SessionPlan["agent"]): Promise<Computed> {
    const { catalog, db } = this.#context;
    await this.refuseUnavailable(id);
    const agent = catalog.agents.get(id);
    if (agent) return this.completeRoster(agent.roster, await this.complete(id, {}));
    if (!lacksAnswers(catalog, id, {}) && ![...catalog.agents.values()].some(isConditional)) return {};
    const { spec } = await tenantsAgent(db.queries, this.#principal.tenant, id, version);
    // A member may take the offered tools where its coordinator does not.
    const takes = spec.multiagent || takesOffered(overrides?.tools ?? spec.tools);
    return this.completeRoster(spec.multiagent, takes ? await this.complete(id, {}) : {});
  }

  /** `stored`, with the answers that it lacks of a roster's members of the config. */
  async completeRoster(roster: Roster | undefined, stored: Computed): Promise<Computed> {
    const answers = await Promise.all(
      unansweredMembers(this.#context.catalog, roster, stored).map(async ({ id, available }) => {
        const known = answersOf(stored, id);
        const isAvailable = known || !available || (await this.ask(`agents.${id}.available`, available, ANSWER));
        return [id, isAvailable && (await this.complete(id, known || {}))];
      }),
    );
    return answers.length > 0 ? { ...stored, members: { ...stored.members, ...Object.fromEntries(answers) } } : stored;
  }

  async refuseUnavailable(id: string): Promise<void> {
    const available = this.#context.catalog.agents.get(id)?.available;
    if (available && !(await this.ask(`agents.${id}.available`, available, ANSWER))) throw noSuchAgent(id);
  }

  /** For a list. An item whose function fails is left out. */
  async availableOf<Item extends { available?: Condition | undefined }>(
    items: Iterable<Item>,
    placeOf: (item: Item) => string,
  ): Promise<Item[]> {
    const check = async (item: Item): Promise<Item[]> =>
      !item.available || (await this.ask(`${placeOf(item)}.available`, item.available, ANSWER)) ? [item] : [];
    return (await Promise.all([...items].map((item) => check(item).catch(leaveOut)))).flat();
  }

  /** `stored`, with the answers of the functions that it has none of. */
  async complete(id: string, stored: Computed): Promise<Computed> {
    const { catalog } = this.#context;
    if (!lacksAnswers(catalog, id, stored)) return stored;
    const { parts, tools } = unanswered(catalog, id, stored);
    const agent = catalog.agents.get(id);
    const owner = agent ? `agents.${id}` : "tenantAgents";
    const [values, answers] = await Promise.all([
      Promise.all(parts.map(async (part) => [part, await this.#part(agent as Agent, part)])),
      Promise.all(
        tools.map(async ({ name, available }) => [
          name,
          await this.ask(`${owner}.tools.${name}.available`, available as Condition, ANSWER),
        ]),
      ),
    ]);
    return { ...stored, ...Object.fromEntries(values), tools: { ...stored.tools, ...Object.fromEntries(answers) } };
  }

  async #part({ id, functions }: Agent, part: keyof AgentFunctions): Promise<unknown> {
    const place = `agents.${id}.${part}`;
    const value = await this.ask<unknown>(place, functions[part] as AgentFunction, COMPUTABLE[part]);
    const text = JSON.stringify(value, (_, inner: unknown) => {
      if (typeof inner !== "function") return inner;
      throw failed(
        this.#context.log,
        place,
        'gave a "when", which cannot be stored with a session. Put that condition in "rules".',
      );
    });
    if (text.length > MAX_CHARS) throw failed(this.#context.log, place, `gave over ${MAX_CHARS} characters.`);
    if (part === "skills") computedSkills(this.#context, id, value as string[]);
    if (part === "model") return COMPUTABLE.model.parse(value);
    return part === "mcp" ? this.#context.catalog.cipher.seal(this.#principal.tenant, text) : JSON.parse(text);
  }

  /** Gives the answer as it came, once it has passed `schema`. What a function throws may hold secrets, so it is only logged. */
  async ask<Value>(place: string, ask: AgentFunction, schema: z.ZodType<Value>): Promise<Value> {
    const { tenant, user, roles } = this.#principal;
    this.#customer ??= getTenant(this.#context.db.queries, tenant).then(({ id, vars }) => ({
      tenant: { id, vars },
      user: { id: user, roles },
    }));
    const customer = structuredClone(await this.#customer);
    const value = await inTime(() => ask(customer)).catch((error: unknown) => {
      const fault =
        error instanceof TooSlow ? `hung. ${error.message}` : "threw an error, which is in the server's log.";
      throw failed(this.#context.log, place, fault, error);
    });
    const [issue] = schema.safeParse(value).error?.issues ?? [];
    if (issue) throw failed(this.#context.log, place, `gave a wrong value. ${describeIssue(issue)}`);
    return value as Value;
  }
}

/** Reads the skills that a function named. Their paths on this host are for the log alone. */
export function computedSkills({ catalog, log }: ComputeContext, id: string, folders: readonly string[]): Skill[] {
  for (const folder of folders) catalog.editing?.readsSkill(resolve(catalog.folder, folder));
  try {
    return configSkills(id, catalog.folder, folders);
  } catch (error) {
    throw failed(
      log,
      `agents.${id}.skills`,
      "named a skill that cannot be read. The server's log has the cause.",
      error,
    );
  }
}

function failed(log: Logger, source: string, fault: string, err?: unknown): Refusal {
  const message = `The config's function ${source} ${fault}`;
  log.error({ err, source }, message);
  return new Refusal("unavailable", message);
}

/** For a list, which has no agent that is not available, and which one failing function must not take down. */
export function leaveOut(error: unknown): never[] {
  if (error instanceof Refusal) return [];
  throw error;
}
