import { type Agent, changeEvery, everyAgent } from "../../agents/agent.ts";
import { lacksAnswers, unansweredMembers } from "../../agents/answers.ts";
import { takesOffered } from "../../agents/catalog.ts";
import { computedSkills, Definitions } from "../../agents/compute.ts";
import { withClientTools } from "../../agents/override.ts";
import { resolveAgent } from "../../agents/resolve.ts";
import { loadSkill } from "../../agents/stored-skills.ts";
import { Refusal } from "../../db/refusal.ts";
import { objectionTo } from "../../sandbox/check-agents.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import { ownerOf } from "../../sessions/log/inbox.ts";
import type { WorkerContext } from "../context.ts";
import { conversationTools } from "./conversation-tools.ts";
import { keyringOf } from "./keyring.ts";
import type { OpenCalls } from "./mcp-tools.ts";
import { SessionServers } from "./session-servers.ts";
import { teamTools } from "./team-tools.ts";
import { withUsableTools } from "./usable-tools.ts";

/** A held session's agent, with all that it is given from outside its definition. */
export class AgentLoader {
  readonly #context: WorkerContext;
  readonly #lease: Lease;
  readonly #onlyServer: string | undefined;
  #defined: Agent | undefined;
  /** With the tools that its front end has `offered`. */
  #base: { agent: Agent; offered: string } | undefined;
  readonly #servers: SessionServers;

  /** With `onlyServer`, no other MCP server is connected to. */
  constructor(context: WorkerContext, lease: Lease, onlyServer?: string) {
    this.#onlyServer = onlyServer;
    this.#context = context;
    this.#lease = lease;
    this.#servers = new SessionServers(lease);
  }

  /**
   * The same object for as long as nothing has changed. Refuses an agent that cannot run here. `caller` is the user whose
   * credentials its MCP servers get.
   */
  async agent(
    caller: string,
    unwanted: AbortSignal,
    awaited: () => Promise<OpenCalls> = async () => [],
  ): Promise<Agent> {
    const base = await this.#withFrontEndTools();
    if (everyAgent(base).every(({ mcp }) => mcp.length === 0)) return base;
    unwanted.throwIfAborted();
    const keyring = keyringOf(this.#context, this.#lease.session, caller);
    return this.#servers.withTools(base, keyring, await awaited(), unwanted);
  }

  close(): Promise<void> {
    return this.#servers.close();
  }

  async #withFrontEndTools(): Promise<Agent> {
    const lease = this.#lease;
    this.#defined ??= await this.#load();
    const tools = (this.#defined.frontEndTools && (await lease.latest()).session.client_tools) || [];
    const offered = JSON.stringify(tools);
    if (this.#base?.offered === offered) return this.#base.agent;
    const whole = { ...this.#defined, tools: withClientTools(this.#defined.tools, tools) };
    const agent = await changeEvery(whole, (each) => withUsableTools(this.#context.db.queries, lease, each));
    this.#base = { agent, offered };
    return this.#base.agent;
  }

  async #load(): Promise<Agent> {
    const { catalog, db } = this.#context;
    const { session } = this.#lease;
    await this.#catchUp();
    const agent = resolveAgent(catalog, session);
    if (!agent)
      throw new Refusal(
        "not_found",
        `The agent "${session.agent_id}" is no longer in the config. Put it back, or use another agent.`,
      );
    const loaded = await changeEvery(agent, (each) => this.#withSkills(each));
    const added = [
      ...(session.team_key ? teamTools(db, this.#lease) : []),
      ...conversationTools(this.#context, agent, session),
    ];
    return { ...loaded, tools: [...loaded.tools, ...added] };
  }

  async #withSkills(agent: Agent): Promise<Agent> {
    const { sandbox, blobs } = this.#context;
    const { tenant_id } = this.#lease.session;
    // Only the coordinator's network is ever opened.
    const objection = objectionTo(agent.coordinator ? { ...agent, network: [] } : agent, sandbox);
    if (objection) throw new Refusal("forbidden", objection);
    const stored = await Promise.all(agent.storedSkills.map((skill) => loadSkill(blobs, tenant_id, skill)));
    return {
      ...agent,
      skills: [...agent.skills, ...computedSkills(this.#context, agent.id, agent.skillFolders), ...stored],
      mcp: agent.mcp.filter(({ name }) => (this.#onlyServer ?? name) === name),
    };
  }

  /** The config may have gained a function since the session was created. That one runs now, and its answer is kept too. */
  async #catchUp(): Promise<void> {
    const { session } = this.#lease;
    const { catalog } = this.#context;
    const outdated = catalog.editing && session.computed && session.created_at < catalog.editing.loadedAt;
    const stored = outdated ? {} : (session.computed ?? {});
    const { overrides, tools, multiagent } = session.agent;
    const roster = overrides ? catalog.agents.get(session.agent_id)?.roster : multiagent;
    const lacksOwn = (overrides || roster || takesOffered(tools)) && lacksAnswers(catalog, session.agent_id, stored);
    if (!outdated && !lacksOwn && unansweredMembers(catalog, roster, stored).length === 0) return;
    const owner = await ownerOf(this.#context.db.queries, session);
    const definitions = new Definitions(this.#context, owner);
    const computed = await definitions.completeRoster(roster, await definitions.complete(session.agent_id, stored));
    await this.#lease.commit(() => ({ set: { computed } }));
    session.computed = computed;
  }
}
