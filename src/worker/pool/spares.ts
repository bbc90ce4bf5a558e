import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Catalog } from "../../agents/catalog.ts";
import type { Tool } from "../../tools/tool.ts";
import { CONVERSATION_TOOLS } from "../agent/conversation-tools.ts";
import type { WorkerContext } from "../context.ts";
import { Launch } from "../process/launch.ts";
import { withPlaceholder } from "../process/prompt-slot.ts";
import { foldersIn } from "../process/session-files.ts";
import type { ProcessKind } from "../process/session-process.ts";
import { keyOf } from "../provisions/provision.ts";

const MAX_SPARES = 16;
/** How many kinds of process are remembered, however many the tenants' definitions make. */
const MAX_KINDS = 32;
const MAX_IDLE_MS = 10 * 60_000;
/** A start takes a processor for a moment, so it waits until the turn that took the last spare has had it. */
const QUIET_MS = 300;

/** What real sessions leave over. */
export interface Slack {
  /** How many more processes the worker has room for. */
  room: number;
  /** Whether a session's process is starting. */
  starting: boolean;
}

interface Spare {
  kind: string;
  launch: Launch;
}

/** The latest new session of a kind, and when a tenant other than that session's last had one. */
interface Use extends ProcessKind {
  /** Whether it gets spares. */
  common: boolean;
  at: number;
  tenant: string;
  othersAt: number;
}

/**
 * Equal for agents whose processes start out the same, which those that differ only in their prompts do. Undefined for one that
 * has anything of a tenant's, a team's or an MCP server's, as members may. All else is the config's, which does not change under a worker.
 */
function kindOf({ agents }: Catalog, { agent, provisions }: ProcessKind): string | undefined {
  const { id, model, effort, system, tools, builtins, subagents, mcp, skills, skillFolders, storedSkills } = agent;
  const isShared = (tool: Tool): boolean =>
    tool.server === "app" ||
    agents.get(id)?.tools.includes(tool) ||
    (tool.server === "team" && CONVERSATION_TOOLS.includes(tool.name));
  if (!agents.has(id) || agent.roster || mcp.length + storedSkills.length > 0 || !tools.every(isShared))
    return undefined;
  if (!provisions.every(({ forSpares }) => forSpares)) return undefined;
  const names = [tools, skills].map((list) => list.map(({ name }) => name));
  const hosts = [agent.network, agent.networkBound, agent.web];
  return JSON.stringify([
    id,
    model,
    effort,
    Boolean(system?.trim()),
    names,
    Object.keys(builtins),
    subagents,
    skillFolders,
    hosts,
    keyOf(provisions),
  ]);
}

/**
 * Processes that are started ahead of need, for the agents that have lately had a new session. A spare has seen nothing of
 * any tenant, unless it has that tenant's packages and so is for it alone. Only a sandbox can take one, since there a folder
 * keeps its path when it is moved on the host.
 */
export class Spares {
  readonly #context: WorkerContext;
  /** By kind, the latest last. */
  readonly #uses = new Map<string, Use>();
  #all: Spare[] = [];
  #takenAt = 0;

  constructor(context: WorkerContext) {
    this.#context = context;
  }

  get count(): number {
    return this.#all.length;
  }

  /** Whether there is anything to tend. */
  get active(): boolean {
    return this.#uses.size > 0 || this.#all.length > 0;
  }

  /** While tenants share an agent, one tenant's run of new sessions leaves the last spare to the others. */
  take(wanted: ProcessKind, tenant: string): Launch | undefined {
    const { agent, provisions } = wanted;
    const { catalog, sandbox, spares } = this.#context;
    const kind = spares > 0 && sandbox.level === "bubblewrap" && kindOf(catalog, wanted);
    if (!kind) return undefined;
    const at = Date.now();
    const before = this.#uses.get(kind);
    const again = before?.tenant === tenant;
    const othersAt = (again ? before.othersAt : before?.at) ?? 0;
    // Where each tenant has a kind of its own, a spare for every one that comes by would never be taken.
    const common = before !== undefined || ![...this.#uses.values()].some((use) => use.agent.id === agent.id);
    this.#uses.delete(kind);
    this.#uses.set(kind, { agent: withPlaceholder(agent), provisions, common, at, tenant, othersAt });
    for (const oldest of [...this.#uses.keys()].slice(0, -MAX_KINDS)) this.#uses.delete(oldest);
    this.#takenAt = at;
    const [spare, next] = this.#all.filter((each) => each.kind === kind && !each.launch.lost);
    if (again && !next && spares > 1 && at < othersAt + MAX_IDLE_MS) return undefined;
    this.#all = this.#all.filter((each) => each !== spare);
    return spare?.launch;
  }

  /** Ends the spares that are no longer wanted, and starts at most one. A spare lives no longer than an idle session would. */
  async tend({ room, starting }: Slack): Promise<void> {
    for (const [kind, { agent, at }] of this.#uses)
      if (Date.now() > at + Math.min(agent.sleepAfterMs, MAX_IDLE_MS)) this.#uses.delete(kind);
    const limit = Math.max(0, Math.min(room, MAX_SPARES));
    await this.#keep(this.#all.filter(({ kind, launch }) => this.#uses.has(kind) && !launch.lost).slice(0, limit));

    if (
      starting ||
      this.#all.length >= limit ||
      this.#all.some(({ launch }) => !launch.ready) ||
      Date.now() < this.#takenAt + QUIET_MS
    )
      return;
    const having = (kind: string): number => this.#all.filter((each) => each.kind === kind).length;
    const [neediest] = [...this.#uses]
      .reverse()
      .filter(([, { common }]) => common)
      .sort(([a], [b]) => having(a) - having(b));
    if (!neediest || having(neediest[0]) >= this.#context.spares) return;
    const launch = await this.#launch(neediest[1]);
    this.#all.push({ kind: neediest[0], launch });
  }

  close(): Promise<void> {
    return this.#keep([]);
  }

  async #keep(kept: Spare[]): Promise<void> {
    const gone = this.#all.filter((spare) => !kept.includes(spare));
    this.#all = kept;
    await Promise.all(
      gone.map(({ launch }) => launch.stop().then(() => this.#context.local.discard(launch.plan.home))),
    );
  }

  async #launch({ agent, provisions }: ProcessKind): Promise<Launch> {
    const { folder, sandbox } = this.#context;
    const transcriptId = randomUUID();
    const home = join(folder.kept, transcriptId);
    const { workspace, outputs, user, results, uploads, memory } = foldersIn(home);
    for (const path of [workspace, outputs, user, results, uploads, memory])
      await mkdir(path, { recursive: true }).then(() => sandbox.handOver(path));
    const plan = { agent, provisions, home, shared: undefined, trimmed: true, transcriptId, transcript: [] };
    return Launch.start(this.#context, plan);
  }
}
