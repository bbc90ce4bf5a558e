import type { Agent } from "../agents/agent.ts";
import type { ToolCall } from "../config/define.ts";
import type { Tx } from "../db/database.ts";
import type { CallResult } from "../db/tables/calls.ts";
import type { Turn } from "../db/tables/sessions.ts";
import type { Lease } from "../sessions/lease.ts";
import { runTool } from "../tools/run-tool.ts";
import type { Tool } from "../tools/tool.ts";
import { closeCall } from "./close-calls.ts";
import { type Call, findCall, finishCall, openCall, startCall } from "./ledger.ts";
import { fromToolResult, refused, textOf } from "./results.ts";

/** A call as the agent's process reports it. */
export interface CallRequest {
  toolUseId: string;
  /** "builtin" for anything that is not one of the agent's own tools. */
  server: string;
  tool: string;
  input: Record<string, unknown>;
}

export interface Denial {
  deny: string;
}

export interface GateContext {
  lease: Lease;
  agent: Agent;
  turn: Turn;
  tenant: ToolCall["tenant"];
  /** Aborted when the turn is interrupted. */
  signal: AbortSignal;
  /** Resolves once the step that holds the call is in the journal, or to false if it never will be. */
  journalled(toolUseId: string): Promise<boolean>;
}

/** Takes the calls of one turn, in one process, through the ledger: judge, then run. A method that throws runs nothing. */
export class Gate {
  readonly #context: GateContext;
  /** Calls that were judged fit to run, and have not been run yet. */
  readonly #passed = new Map<string, Tool>();
  readonly #finished = new Set<string>();
  readonly #running = new Set<Promise<unknown>>();

  constructor(context: GateContext) {
    this.#context = context;
  }

  async judge(request: CallRequest): Promise<Denial | undefined> {
    const { lease, turn, journalled } = this.#context;
    const whole = await journalled(request.toolUseId);
    const tool = this.#toolFor(request);
    const result = await lease.write(async (tx) => {
      const call = await this.#open(tx, request);
      if (call.turn_id !== turn.id || call.result) return refused("Not run: an earlier call had the same id.");
      if (!whole)
        return finishCall(tx, call, "denied", refused("Not run: the response that held this call was cut off."));
      if (!tool) return finishCall(tx, call, "denied", refused(`This agent has no tool named ${request.tool}.`));
      return undefined;
    });
    if (result) return { deny: textOf(result) };
    if (tool) this.#passed.set(request.toolUseId, tool);
    return undefined;
  }

  /** Runs one of the agent's own tools, with the input that the ledger holds. */
  run(toolUseId: string): Promise<CallResult> {
    const running = this.#run(toolUseId).finally(() => this.#running.delete(running));
    this.#running.add(running);
    return running;
  }

  /** Records a result that the process gave the model by itself, such as for a tool that does not exist. */
  async observe(request: CallRequest, result: CallResult): Promise<void> {
    if (this.#finished.delete(request.toolUseId)) return;
    this.#passed.delete(request.toolUseId);
    await this.#context.lease.write(async (tx) => {
      const call = await this.#open(tx, request);
      if (call.state === "open") await finishCall(tx, call, "denied", result);
    });
  }

  /** Whether a tool has started whose result the process has not yet taken in. */
  get busy(): boolean {
    return this.#running.size > 0 || this.#finished.size > 0;
  }

  get running(): boolean {
    return this.#running.size > 0;
  }

  async #run(toolUseId: string): Promise<CallResult> {
    const { lease, turn, tenant, signal } = this.#context;
    const tool = this.#passed.get(toolUseId);
    if (!tool) return refused("Not run: this call did not pass the gate.");
    this.#passed.delete(toolUseId);

    const start = await lease.write(async (tx, { id, metadata }) => {
      const call = await this.#find(tx, toolUseId);
      return (await startCall(tx, call)) ? { call, session: { id, metadata } } : { result: await closeCall(tx, call) };
    });
    let { result } = start;
    if (!result) {
      const { call, session } = start as Required<typeof start>;
      const user = { id: turn.sender.user, roles: turn.sender.roles };
      const ran = fromToolResult(await runTool(tool, call.input, { id: call.id, tenant, user, session, signal }));
      const outcome = ran.isError ? "failed" : "succeeded";
      result = await lease.insist(async (tx) => finishCall(tx, await this.#find(tx, toolUseId), outcome, ran));
    }
    this.#finished.add(toolUseId);
    return result;
  }

  #toolFor({ server, tool }: CallRequest): Tool | undefined {
    return this.#context.agent.tools.find((known) => known.server === server && known.name === tool);
  }

  #open(tx: Tx, request: CallRequest): Promise<Call> {
    const { toolUseId, ...call } = request;
    const { lease, turn } = this.#context;
    const effect = this.#toolFor(request)?.effect ?? "once";
    return openCall(tx, { ...call, session_id: lease.session.id, tool_use_id: toolUseId, turn_id: turn.id, effect });
  }

  async #find(tx: Tx, toolUseId: string): Promise<Call> {
    const call = await findCall(tx, { session_id: this.#context.lease.session.id, tool_use_id: toolUseId });
    if (!call) throw new Error(`The ledger has lost the call ${toolUseId}.`);
    return call;
  }
}
