import { EventEmitter, once } from "node:events";
import type { Queries } from "../../db/database.ts";
import type { CallResult, Step, StepBlock } from "../../db/tables/calls.ts";
import { blocksOf, type RequestBody } from "../../egress/conversation/messages.ts";
import type { ModelRequest } from "../../egress/model-proxy.ts";
import type { CallRequest } from "../../gate/call-request.ts";
import { toldResults } from "../../gate/ledger/ledger.ts";
import type { Task } from "../../sessions/threads/steps.ts";
import { busyThreads } from "../../sessions/threads/thread.ts";
import { ThreadRun } from "./thread-run.ts";

/** The process reports a subagent before it makes a request for it, though the request may be read first. */
const REPORT_MS = 10_000;

/** The subagent that a request says it is for. A shell can say so too. */
export const agentIdOf = ({ kind, headers }: ModelRequest): string | undefined =>
  kind === "main" ? undefined : headers["x-claude-code-agent-id"]?.toString();

interface Started {
  toolUseId: string;
  loading: Promise<ThreadRun | undefined>;
  run?: ThreadRun | undefined;
  stop: AbortController;
}

/** The subagents that a process runs in one turn, by the CLI's ids for them, which are new in each process. */
export class Subagents {
  readonly #queries: Queries;
  readonly #sessionId: string;
  readonly #turn: AbortSignal;
  readonly #started = new Map<string, Started>();
  /** The results of the stopped ones' calls, by tool-use id. */
  readonly #accounts = new Map<string, CallResult>();
  readonly #reports = new EventEmitter().setMaxListeners(0);

  /** `turn` is aborted when all of the turn's calls are to stop. */
  constructor(queries: Queries, sessionId: string, turn: AbortSignal) {
    this.#turn = turn;
    this.#queries = queries;
    this.#sessionId = sessionId;
  }

  /** The process says that it has started one for this call. Unlike a request's header, a shell cannot forge that. */
  async start(agentId: string, toolUseId: string): Promise<void> {
    const loading = ThreadRun.load(this.#queries, this.#sessionId, toolUseId);
    const started: Started = { toolUseId, loading, stop: new AbortController() };
    this.#started.set(agentId, started);
    this.#reports.emit(`started ${agentId}`);
    started.run = await started.loading;
  }

  /** The call has its result. */
  end(toolUseId: string): void {
    for (const [agentId, started] of this.#started) if (started.toolUseId === toolUseId) this.#started.delete(agentId);
  }

  /** Undefined for a request of no subagent that is at work. */
  async runOf(request: ModelRequest, closed: AbortSignal): Promise<ThreadRun | undefined> {
    const agentId = agentIdOf(request);
    if (agentId === undefined) return undefined;
    if (!this.#started.has(agentId)) {
      const late = setTimeout(() => this.#reports.emit(`started ${agentId}`), REPORT_MS);
      await once(this.#reports, `started ${agentId}`, { signal: closed }).catch(() => {});
      clearTimeout(late);
    }
    return this.#started.get(agentId)?.loading;
  }

  withTask(call: CallRequest): CallRequest {
    return call.agentId === undefined ? call : { ...call, task: this.#started.get(call.agentId)?.run?.task };
  }

  replayOf({ agentId = "" }: CallRequest): Step | undefined {
    return this.#started.get(agentId)?.run?.replay;
  }

  signalOf({ toolUseId }: Task): AbortSignal {
    const own = [...this.#started.values()].find((started) => started.toolUseId === toolUseId);
    return own ? AbortSignal.any([this.#turn, own.stop.signal]) : this.#turn;
  }

  /** Aborts the calls of those whose task somebody has ended, and gives each one's id once. */
  async newlyStopped(): Promise<string[]> {
    const running = [...this.#started].filter(([, { stop }]) => !stop.signal.aborted);
    if (running.length === 0) return [];
    const busy = (await busyThreads(this.#queries, this.#sessionId)).map(({ tool_use_id }) => tool_use_id);
    const ended = running.filter(([agentId, { toolUseId }]) => this.#started.has(agentId) && !busy.includes(toolUseId));
    const ids = ended.map(([, { toolUseId }]) => toolUseId);
    for (const [id, result] of await toldResults(this.#queries, this.#sessionId, ids)) this.#accounts.set(id, result);
    for (const [, { stop }] of ended) stop.abort();
    return ended.map(([agentId]) => agentId);
  }

  /** The CLI says of a stopped subagent only that it was interrupted. The ledger says what it had done by then. */
  withAccounts(body: RequestBody): RequestBody {
    if (this.#accounts.size === 0) return body;
    const told = (block: StepBlock): StepBlock => {
      const account = this.#accounts.get(String(block.tool_use_id));
      return account ? { ...block, content: account.content } : block;
    };
    return {
      ...body,
      messages: body.messages.map((message) => ({ ...message, content: blocksOf(message.content).map(told) })),
    };
  }
}
