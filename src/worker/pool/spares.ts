import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Agent } from "../../agents/agent.ts";
import type { WorkerContext } from "../context.ts";
import { Launch } from "../process/launch.ts";
import { foldersIn } from "../process/session-files.ts";

const MAX_SPARES = 16;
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

/** An agent's latest new session, and when a tenant other than that session's last had one. */
interface Use {
  at: number;
  tenant: string;
  othersAt: number;
}

/**
 * Processes that are started ahead of need, for the agents that have lately had a new session. A spare has seen nothing of
 * any tenant. Only a sandbox can take one, since there a folder keeps its path when it is moved on the host.
 */
export class Spares {
  readonly #context: WorkerContext;
  readonly #uses = new Map<Agent, Use>();
  #all: Launch[] = [];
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
  take(agent: Agent, tenant: string): Launch | undefined {
    const { catalog, sandbox, spares } = this.#context;
    if (spares === 0 || sandbox.level !== "bubblewrap" || catalog.agents.get(agent.id) !== agent) return undefined;
    const at = Date.now();
    const before = this.#uses.get(agent);
    const again = before?.tenant === tenant;
    const othersAt = (again ? before.othersAt : before?.at) ?? 0;
    this.#uses.set(agent, { at, tenant, othersAt });
    this.#takenAt = at;
    const [spare, next] = this.#all.filter((launch) => launch.agent === agent && !launch.lost);
    if (again && !next && spares > 1 && at < othersAt + MAX_IDLE_MS) return undefined;
    this.#all = this.#all.filter((launch) => launch !== spare);
    return spare;
  }

  /** Ends the spares that are no longer wanted, and starts at most one. A spare lives no longer than an idle session would. */
  async tend({ room, starting }: Slack): Promise<void> {
    for (const [agent, { at }] of this.#uses)
      if (Date.now() > at + Math.min(agent.sleepAfterMs, MAX_IDLE_MS)) this.#uses.delete(agent);
    const limit = Math.max(0, Math.min(room, MAX_SPARES));
    await this.#keep(this.#all.filter(({ agent, lost }) => this.#uses.has(agent) && !lost).slice(0, limit));

    if (
      starting ||
      this.#all.length >= limit ||
      this.#all.some(({ ready }) => !ready) ||
      Date.now() < this.#takenAt + QUIET_MS
    )
      return;
    const having = (agent: Agent): number => this.#all.filter((launch) => launch.agent === agent).length;
    const [neediest] = [...this.#uses.keys()].sort((a, b) => having(a) - having(b));
    if (!neediest || having(neediest) >= this.#context.spares) return;
    const spare = await this.#launch(neediest);
    this.#all.push(spare);
  }

  close(): Promise<void> {
    return this.#keep([]);
  }

  async #keep(kept: Launch[]): Promise<void> {
    const gone = this.#all.filter((launch) => !kept.includes(launch));
    this.#all = kept;
    await Promise.all(gone.map((launch) => launch.stop().then(() => this.#context.local.discard(launch.plan.home))));
  }

  async #launch(agent: Agent): Promise<Launch> {
    const { folder, sandbox } = this.#context;
    const transcriptId = randomUUID();
    const home = join(folder.kept, transcriptId);
    const { workspace, outputs, results, uploads, memory } = foldersIn(home);
    for (const path of [workspace, outputs, results, uploads, memory])
      await mkdir(path, { recursive: true }).then(() => sandbox.handOver(path));
    return Launch.start(this.#context, { agent, home, shared: undefined, transcriptId, transcript: [] });
  }
}
