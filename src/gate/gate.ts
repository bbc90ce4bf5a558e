import { isDeepStrictEqual } from "node:util";
import type { CallResult } from "../db/tables/calls.ts";
import { CONNECT_TOOL } from "../tools/connect-tool.ts";
import { Advance, type AdvanceContext, requirementOf } from "./advance.ts";
import type { Deferred } from "./background/defer.ts";
import type { CallRequest, CliOpinion, Denial, Inexact, Pass } from "./call-request.ts";
import { judge, open, type Ruling, recordRefusal } from "./judge.ts";
import { followUpNote } from "./ledger/delegations.ts";
import { finishCall } from "./ledger/ledger.ts";
import { editNote, refused, textOf } from "./ledger/results.ts";
import { Phases } from "./phases.ts";
import { isQuestion, toolOf } from "./policy/reach.ts";
import { wouldRound } from "./policy/verdict.ts";

const CUT_OFF = { rule: "journal", deny: "Not run: the response that held this call was cut off." };
const NOT_PASSED = "Not run: this call did not pass the gate.";

export interface GateContext extends AdvanceContext {
  /** Resolves once the step that holds the call is in the journal, or to false if it never will be. */
  journalled(call: CallRequest): Promise<boolean>;
  inexact(toolUseId: string): Inexact | undefined;
  /** Called when `phases` has changed. */
  changed(): void;
}

/** Takes the calls of one turn, in one process, through judge, admit and run. A method that throws has run nothing more. */
export class Gate {
  readonly phases: Phases;
  readonly #context: GateContext;
  readonly #judged = new Map<string, { request: CallRequest; ruling: Ruling }>();
  readonly #admitted = new Map<string, { request: CallRequest; ruling: Ruling | Deferred }>();
  readonly #advance: Advance;
  /** Whether the process has given up on a call that was still under way here. */
  #outran = false;

  constructor(context: GateContext) {
    this.#context = context;
    this.phases = new Phases(context.changed);
    this.#advance = new Advance(context, this.phases);
  }

  /** The first step, which every call takes. */
  async judge(request: CallRequest): Promise<Denial | Pass> {
    this.phases.set(request, { is: "checking" });
    const whole = await this.#context.journalled(request);
    // A fault is no verdict: the step is replayed if it was stored after all, and otherwise asked for again.
    if (!whole && this.#context.stopped()) return this.#answer(request, { deny: CUT_OFF.deny });
    const inexact = this.#context.inexact(request.toolUseId);
    const ruling = inexact
      ? await judge(this.#context, { ...request, input: inexact.input }, wouldRound(inexact))
      : await judge(this.#context, request, whole ? undefined : CUT_OFF);
    if ("deny" in ruling) return this.#answer(request, ruling);
    this.#judged.set(request.toolUseId, { request, ruling });
    const rememberable = ruling.approvals.length === 0 && requirementOf(ruling, [])?.waivable;
    return { input: ruling.call.input, note: editNote(ruling.call) ?? followUpNote(ruling.call), rememberable };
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
    const ruling = await this.#advance.meetRequirements(request, judged.ruling, opinion);
    if ("deny" in ruling) return this.#answer(request, ruling);
    // A process cannot be given more tools.
    if (ruling !== judged.ruling && request.tool === CONNECT_TOOL && !request.subagent) return "replay";
    if (request.server !== "builtin" || "told" in ruling) {
      this.#admitted.set(toolUseId, { request, ruling });
      return { input: ("told" in ruling ? judged.ruling : ruling).call.input };
    }
    const { input } = ruling.call;
    if (!isDeepStrictEqual(input, judged.ruling.call.input)) return "replay";
    const refusal = await this.#advance.start(request, ruling);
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
      return "told" in ruling ? ruling.told : await this.#advance.run(tool, request, ruling);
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
      finishCall({ tx, audit: this.#context.audit }, await open(tx, this.#context, request), outcome, result),
    );
  }

  /** Whether every call that came here has its result in the ledger, or is about to. */
  get settled(): boolean {
    return this.phases.isEmpty && !this.#outran;
  }

  /** Has waiting calls look at their approvals again. `answered`: at least one of them no longer waits. */
  look(answered: boolean): void {
    if (answered) this.phases.doubtWaits();
    this.#advance.look();
  }

  #answer(request: CallRequest, denial: Denial): Denial {
    this.phases.set(request, { is: "answered" });
    return denial;
  }
}

function take<Value>(map: Map<string, Value>, key: string): Value | undefined {
  const value = map.get(key);
  map.delete(key);
  return value;
}
