import { EventEmitter, once } from "node:events";
import { isDeepStrictEqual } from "node:util";
import type { Tx } from "../db/database.ts";
import type { CallResult } from "../db/tables/calls.ts";
import { bearerFor, keyringAt } from "../tenants/credentials.ts";
import { CONNECT_TOOL } from "../tools/connect-tool.ts";
import { runTool } from "../tools/run-tool.ts";
import type { Tool } from "../tools/tool.ts";
import { getApproval } from "./approvals/approvals.ts";
import { askForApproval } from "./approvals/ask.ts";
import { mustConnect } from "./approvals/connect.ts";
import type { CallRequest, CliOpinion, Denial, Inexact, Pass } from "./call-request.ts";
import { type GateDeps, judge, open, type Ruling, recordRefusal } from "./judge.ts";
import type { AuditedTx } from "./ledger/audited-tx.ts";
import { isWithClient } from "./ledger/call-events.ts";
import { closeCall } from "./ledger/close-calls.ts";
import { finishCall, getCall, isInterrupted } from "./ledger/ledger.ts";
import { editNote, refused, textOf, toldResult } from "./ledger/results.ts";
import { Phases } from "./phases.ts";
import { isQuestion, toolOf } from "./policy/reach.ts";
import { type ApprovalRequirement, BY_THE_USER, nextRequirement, signersOf } from "./policy/requirements.ts";
import { wouldRound } from "./policy/verdict.ts";
import { endingOf, type Started, start } from "./start.ts";

const CUT_OFF = { rule: "journal", deny: "Not run: the response that held this call was cut off." };
const NOT_PASSED = "Not run: this call did not pass the gate.";
const CLI_ASKS: ApprovalRequirement = {
  ...BY_THE_USER,
  rule: "permissions.ask",
  reason: "A permission rule requires approval.",
  waivable: false,
};

export interface GateContext extends GateDeps {
  /** Aborted when the turn is interrupted. */
  signal: AbortSignal;
  /** Resolves once the step that holds the call is in the journal, or to false if it never will be. */
  journalled(toolUseId: string): Promise<boolean>;
  /** Whether the process has been stopped, so that the turn goes on from the journal. */
  stopped(): boolean;
  inexact(toolUseId: string): Inexact | undefined;
  /** Called when `phases` has changed. */
  changed(): void;
}

/** Takes the calls of one turn, in one process, through judge, admit and run. A method that throws has run nothing more. */
export class Gate {
  readonly phases: Phases;
  readonly #context: GateContext;
  readonly #judged = new Map<string, { request: CallRequest; ruling: Ruling }>();
  readonly #admitted = new Map<string, { request: CallRequest; ruling: Ruling }>();
  readonly #looks = new EventEmitter().setMaxListeners(0);
  /** Whether the process has given up on a call that was still under way here. */
  #outran = false;

  constructor(context: GateContext) {
    this.#context = context;
    this.phases = new Phases(context.changed);
  }

  /** The first step, which every call takes. */
  async judge(request: CallRequest): Promise<Denial | Pass> {
    this.phases.set(request, { is: "checking" });
    const whole = request.subagent !== undefined || (await this.#context.journalled(request.toolUseId));
    // A fault is no verdict: the step is replayed if it was stored after all, and otherwise asked for again.
    if (!whole && this.#context.stopped()) return this.#answer(request, { deny: CUT_OFF.deny });
    const inexact = this.#context.inexact(request.toolUseId);
    const ruling = inexact
      ? await judge(this.#context, { ...request, input: inexact.input }, wouldRound(inexact))
      : await judge(this.#context, request, whole ? undefined : CUT_OFF);
    if ("deny" in ruling) return this.#answer(request, ruling);
    this.#judged.set(request.toolUseId, { request, ruling });
    const rememberable = ruling.approvals.length === 0 && requirementOf(ruling, [])?.waivable;
    return { input: ruling.call.input, note: editNote(ruling.call), rememberable };
  }

  /**
   * The second step: waits for whatever approvals the call needs. A built-in counts as started when this lets it go.
   * "replay" means that it must come again in a new process: it was edited, and the CLI's own rules have to see that, or it has
   * connected a server.
   */
  async admit(toolUseId: string, opinion: CliOpinion): Promise<Denial | Pass | "replay"> {
    const judged = take(this.#judged, toolUseId);
    if (!judged) return { deny: NOT_PASSED };
    const { request } = judged;
    const ruling = await this.#meetRequirements(request, judged.ruling, opinion);
    if ("deny" in ruling) return this.#answer(request, ruling);
    // A process cannot be given more tools.
    if (ruling !== judged.ruling && request.tool === CONNECT_TOOL && !request.subagent) return "replay";
    const { input } = ruling.call;
    if (request.server !== "builtin") {
      this.#admitted.set(toolUseId, { request, ruling });
      return { input };
    }
    if (!isDeepStrictEqual(input, judged.ruling.call.input)) return "replay";
    const refusal = await this.#start(request, ruling);
    if ("isError" in refusal) return this.#answer(request, { deny: textOf(refusal) });
    const answers = ruling.signatures.findLast((signature) => signature.answers)?.answers;
    return { input: isQuestion(request) ? { ...input, answers } : input };
  }

  /** The third step, for one of the agent's own tools. It runs with the input that was judged, not one from the process. */
  async run(toolUseId: string): Promise<CallResult> {
    const admitted = take(this.#admitted, toolUseId);
    const tool = admitted && toolOf(this.#context.agent, admitted.request);
    if (!admitted || !tool) return refused(NOT_PASSED);
    const { request, ruling } = admitted;
    try {
      return await (request.server === "client"
        ? this.#awaitClient(request, ruling)
        : this.#runHere(tool, request, ruling));
    } finally {
      this.phases.set(request, { is: "answered" });
    }
  }

  /** Records a result that the process came to by itself: a built-in's, or its own refusal of a call. */
  async observe(request: CallRequest, result: CallResult): Promise<void> {
    this.#judged.delete(request.toolUseId);
    const phase = this.phases.take(request.toolUseId);
    const outran = phase === "running" && request.server !== "builtin";
    this.#outran ||= outran;
    if (phase === "answered" || outran) return;
    if (phase !== "running") return recordRefusal(this.#context, request, result);
    const outcome = result.isError ? "failed" : "succeeded";
    await this.#context.lease.writeWithRetry(async (tx) =>
      finishCall(this.#audited(tx), await open(tx, this.#context, request), outcome, result),
    );
  }

  /** Whether every call that came here has its result in the ledger, or is about to. */
  get settled(): boolean {
    return this.phases.isEmpty && !this.#outran;
  }

  /** Has waiting calls look at their approvals again. `answered`: at least one of them no longer waits. */
  look(answered: boolean): void {
    if (answered) this.phases.doubtWaits();
    this.#looks.emit("look");
  }

  /** Asks for one thing after another, and has the call judged anew after each. */
  async #meetRequirements(
    request: CallRequest,
    first: Ruling,
    { asks, ...presentation }: CliOpinion,
  ): Promise<Ruling | Denial> {
    for (let ruling = first; ; ) {
      const requirement = requirementOf(ruling, asks ? [CLI_ASKS] : []);
      const pending = ruling.approvals.find(({ status }) => status === "pending")?.id;
      if (!requirement && !pending) return ruling;
      const waitingOn = pending ?? (await this.#ask(ruling, requirement as ApprovalRequirement, presentation));
      if (typeof waitingOn !== "string") return waitingOn;
      await this.#wait(request, waitingOn);
      const next = await judge(this.#context, request);
      if ("deny" in next) return next;
      ruling = next;
    }
  }

  async #runHere(tool: Tool, request: CallRequest, ruling: Ruling): Promise<CallResult> {
    const { lease, keyring, signal } = this.#context;
    const { call, tenant, user } = ruling;
    const started = await this.#start(request, ruling);
    if ("isError" in started) return started;
    if ("noRoom" in started) {
      this.phases.set(request, { is: "decided" });
      return this.#runAgain(tool, request, await judge(this.#context, request));
    }
    const approvedBy = signersOf(ruling.signatures);
    const caller = { id: call.id, tenant, user, session: started.session, approvedBy, signal };
    const ran = await runTool(tool, call.input, caller, (url, refusedToken) =>
      bearerFor(keyringAt(keyring, tool.url), url, refusedToken),
    );
    if (ran.missing && !signal.aborted && !this.#context.stopped()) {
      const requirements = [mustConnect(keyring.services, ran.missing, { stopped: call.state !== "started" })];
      return this.#runAgain(tool, request, { ...ruling, requirements });
    }
    const { outcome, result } = endingOf(tool, call, ran);
    return lease.writeWithRetry(async (tx) =>
      toldResult(await finishCall(this.#audited(tx), await getCall(tx, call), outcome, result)),
    );
  }

  /** For a call that turned out to need more, after the process had let it go. */
  async #runAgain(tool: Tool, request: CallRequest, ruling: Ruling | Denial): Promise<CallResult> {
    const next = "deny" in ruling ? ruling : await this.#meetRequirements(request, ruling, { asks: false });
    return "deny" in next ? refused(next.deny) : this.#runHere(tool, request, next);
  }

  #ask(
    ruling: Ruling,
    requirement: ApprovalRequirement,
    presentation: Omit<CliOpinion, "asks">,
  ): Promise<string | Denial> {
    const { lease, turn, roots } = this.#context;
    const { call } = ruling;
    return lease.write(async (tx, session) => {
      const current = await getCall(tx, call);
      if (current.result || (await isInterrupted(tx, call)))
        return { deny: textOf(await closeCall(this.#audited(tx), current)) };
      return askForApproval(this.#audited(tx), current, {
        session,
        sender: turn.sender,
        requirement,
        presentation,
        ruling,
        roots,
      });
    });
  }

  async #wait(request: CallRequest, approvalId: string): Promise<void> {
    const { queries, lease } = this.#context;
    for (;;) {
      const looked = once(this.#looks, "look");
      if ((await getApproval(queries, lease.session.tenant_id, approvalId)).status !== "pending") break;
      this.phases.set(request, { is: "waiting", eventId: approvalId });
      await looked;
    }
    this.phases.set(request, { is: "decided" });
  }

  async #awaitClient(request: CallRequest, ruling: Ruling): Promise<CallResult> {
    if (!isWithClient(ruling.call)) await this.#start(request, ruling);
    for (;;) {
      const looked = once(this.#looks, "look");
      const { result, event_id } = await this.#context.lease.write((tx) => getCall(tx, ruling.call));
      if (result) return result;
      this.phases.set(request, { is: "waiting", eventId: event_id as string });
      await looked;
    }
  }

  #start(request: CallRequest, ruling: Ruling): Promise<Started | CallResult> {
    this.phases.set(request, { is: "running" });
    return this.#context.lease.write((tx, session) => start(tx, this.#context, session, ruling));
  }

  #answer(request: CallRequest, denial: Denial): Denial {
    this.phases.set(request, { is: "answered" });
    return denial;
  }

  #audited(tx: Tx): AuditedTx {
    return { tx, audit: this.#context.audit };
  }
}

function requirementOf(
  { requirements, signatures }: Ruling,
  extra: readonly ApprovalRequirement[],
): ApprovalRequirement | undefined {
  const terms = { editable: requirements[0]?.editable ?? [], expiresMs: requirements[0]?.expiresMs };
  return nextRequirement([...requirements, ...extra.map((requirement) => ({ ...requirement, ...terms }))], signatures);
}

function take<Value>(map: Map<string, Value>, key: string): Value | undefined {
  const value = map.get(key);
  map.delete(key);
  return value;
}
