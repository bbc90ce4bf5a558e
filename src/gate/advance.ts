import { EventEmitter, once } from "node:events";
import type { Tx } from "../db/database.ts";
import type { CallResult } from "../db/tables/calls.ts";
import type { Task } from "../sessions/threads/steps.ts";
import { bearerFor, keyringAt } from "../tenants/credentials.ts";
import type { Display } from "../tools/call-displays.ts";
import { runTool } from "../tools/run-tool.ts";
import type { Tool } from "../tools/tool.ts";
import { getApproval } from "./approvals/approvals.ts";
import { askForApproval } from "./approvals/ask.ts";
import { mustConnect } from "./approvals/connect.ts";
import { replacedBy } from "./approvals/replaced.ts";
import { type Deferred, defer, goesToBackground } from "./background/defer.ts";
import { objectToWait } from "./background/twins.ts";
import type { CallRequest, CliOpinion, Denial } from "./call-request.ts";
import { denyCall, type GateDeps, judge, type Ruling } from "./judge.ts";
import type { AuditedTx } from "./ledger/audited-tx.ts";
import { isWithClient } from "./ledger/call-events.ts";
import { closeCall } from "./ledger/close-calls.ts";
import { type Call, finishCall, getCall, isInterrupted } from "./ledger/ledger.ts";
import { refused, textOf, toldResult } from "./ledger/results.ts";
import type { Phases } from "./phases.ts";
import { type ApprovalRequirement, BY_THE_USER, nextRequirement, signersOf } from "./policy/requirements.ts";
import { endingOf, type Started, start } from "./start.ts";

const CLI_ASKS: ApprovalRequirement = {
  ...BY_THE_USER,
  rule: "permissions.ask",
  reason: "A permission rule requires approval.",
  waivable: false,
};

export interface AdvanceContext extends GateDeps {
  /** Aborted when the call is to stop. */
  signal: AbortSignal;
  /** The same for the calls of one subagent, which can be stopped by itself. */
  signalOf?(task: Task): AbortSignal;
  /** Whether whoever asked for the call has gone, so that it is taken up again from the ledger. */
  stopped(): boolean;
}

/** Takes calls that have been judged through their approvals, and runs them: for a turn's process, or from the ledger. */
export class Advance {
  readonly #context: AdvanceContext;
  readonly #phases: Phases;
  readonly #looks = new EventEmitter().setMaxListeners(0);

  constructor(context: AdvanceContext, phases: Phases) {
    this.#context = context;
    this.#phases = phases;
  }

  /** Has waiting calls look at their approvals again. */
  look(): void {
    this.#looks.emit("look");
  }

  /** Asks for one thing after another, and has the call judged anew after each. */
  async meetRequirements(
    request: CallRequest,
    first: Ruling,
    opinion: CliOpinion,
  ): Promise<Ruling | Denial | Deferred> {
    for (let ruling = first; ; ) {
      const requirement = requirementOf(ruling, opinion.asks ? [CLI_ASKS] : []);
      const pending = ruling.approvals.find(({ status }) => status === "pending")?.id;
      if (!requirement && !pending) return ruling;
      const waitingOn = pending ?? (await this.#ask(request, ruling, requirement as ApprovalRequirement, opinion));
      if (typeof waitingOn !== "string") return waitingOn;
      await this.#wait(request, waitingOn);
      const next = await judge(this.#context, request);
      if ("deny" in next) return next;
      ruling = next;
    }
  }

  /** Both steps, for a call of one of the agent's own tools that no process has a say in any more. */
  async finish(tool: Tool, request: CallRequest, ruling: Ruling | Denial, asks = false): Promise<CallResult> {
    const next = "deny" in ruling ? ruling : await this.meetRequirements(request, ruling, { asks });
    return "deny" in next ? refused(next.deny) : "told" in next ? next.told : this.run(tool, request, next);
  }

  /** For a call whose requirements are met. */
  run(tool: Tool, request: CallRequest, ruling: Ruling): Promise<CallResult> {
    return request.server === "client" ? this.#awaitClient(request, ruling) : this.#runHere(tool, request, ruling);
  }

  start(request: CallRequest, ruling: Ruling): Promise<Started | CallResult> {
    this.#phases.set(request, { is: "running" });
    return this.#context.lease.write((tx, session) => start(tx, this.#context, session, ruling));
  }

  async #runHere(tool: Tool, request: CallRequest, ruling: Ruling): Promise<CallResult> {
    const { lease, keyring, signalOf, log } = this.#context;
    const signal = (request.task && signalOf?.(request.task)) || this.#context.signal;
    const { call, tenant, user } = ruling;
    const started = await this.start(request, ruling);
    if ("isError" in started) return started;
    if ("noRoom" in started) {
      this.#phases.set(request, { is: "decided" });
      return this.finish(tool, request, await judge(this.#context, request));
    }
    const approvedBy = signersOf(ruling.signatures);
    const ran = await runTool(
      tool,
      call.input,
      { id: call.id, tenant, user, session: started.session, approvedBy, signal },
      (url, refusedToken) => bearerFor(keyringAt(keyring, tool.url), url, refusedToken),
      (display) => this.#show(call, started.eventId, display),
      (err) => log.error({ err, tool: call.tool, call: call.id }, "a tool threw"),
    );
    if (ran.missing && !signal.aborted && !this.#context.stopped()) {
      const requirements = [mustConnect(keyring.services, ran.missing, { stopped: call.state !== "started" })];
      return this.finish(tool, request, { ...ruling, requirements });
    }
    const { outcome, result } = endingOf(tool, call, ran);
    return lease.writeWithRetry(async (tx) =>
      toldResult(await finishCall(this.#audited(tx), await getCall(tx, call), outcome, result)),
    );
  }

  #show({ id, tool, thread_id }: Call, tool_use_id: string, display: Display): void {
    const { lease, log } = this.#context;
    const failed = (err: unknown): void => log.error({ err, tool, call: id }, "call.show showed nothing");
    if ("fault" in display) failed(new Error(display.fault));
    else
      lease
        .publish([{ body: { type: "agent.tool_display", tool_use_id, value: display.value }, thread_id }])
        .catch(failed);
  }

  /** Gives the id of the approval to wait for, unless the call is over or goes on in the background. */
  async #ask(
    request: CallRequest,
    ruling: Ruling,
    requirement: ApprovalRequirement,
    { asks, ...presentation }: CliOpinion,
  ): Promise<string | Denial | Deferred> {
    const { lease, turn, roots } = this.#context;
    const replaces = await replacedBy(ruling.call, roots);
    const background = goesToBackground(lease.session, ruling.call, requirement);
    // An interrupt must not have the process call it rejected, once it may wait.
    if (background) this.#phases.set(request, { is: "decided" });
    return lease.write(async (tx, session) => {
      const [audited, call] = [this.#audited(tx), await getCall(tx, ruling.call)];
      if (call.result || (await isInterrupted(tx, call))) return { deny: textOf(await closeCall(audited, call)) };
      const objection = background && (await objectToWait(tx, session, call));
      if (objection) return { deny: textOf(await denyCall(tx, this.#context, call, objection)) };
      const asking = { session, sender: turn.sender, requirement, presentation, ruling, roots, background, replaces };
      const waitsOn = await askForApproval(audited, call, asking);
      return background ? defer(tx, this.#context, session, call, { waitsOn, requirement, asks }) : waitsOn;
    });
  }

  async #wait(request: CallRequest, approvalId: string): Promise<void> {
    const { queries, lease } = this.#context;
    for (;;) {
      const looked = once(this.#looks, "look");
      if ((await getApproval(queries, lease.session.tenant_id, approvalId)).status !== "pending") break;
      this.#phases.set(request, { is: "waiting", eventId: approvalId });
      await looked;
    }
    this.#phases.set(request, { is: "decided" });
  }

  async #awaitClient(request: CallRequest, ruling: Ruling): Promise<CallResult> {
    if (!isWithClient(ruling.call)) await this.start(request, ruling);
    for (;;) {
      const looked = once(this.#looks, "look");
      const standing = await this.#context.lease.write(async (tx, session) => {
        const call = await getCall(tx, ruling.call);
        const waitsOn = call.event_id as string;
        if (call.result || !goesToBackground(session, call)) return call.result ?? waitsOn;
        return (await defer(tx, this.#context, session, call, { waitsOn, asks: false })).told;
      });
      if (typeof standing !== "string") return standing;
      this.#phases.set(request, { is: "waiting", eventId: standing });
      await looked;
    }
  }

  #audited(tx: Tx): AuditedTx {
    return { tx, audit: this.#context.audit };
  }
}

export function requirementOf(
  { requirements, signatures }: Ruling,
  extra: readonly ApprovalRequirement[],
): ApprovalRequirement | undefined {
  const { editable = [], expiresMs, wait } = requirements[0] ?? {};
  const shared = extra.map((requirement) => ({ ...requirement, editable, expiresMs, wait }));
  return nextRequirement([...requirements, ...shared], signatures);
}
