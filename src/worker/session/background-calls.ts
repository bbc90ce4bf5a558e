import { setTimeout as sleep } from "node:timers/promises";
import { unlessLate } from "../../db/deadline.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Deferral } from "../../db/tables/calls.ts";
import type { BackgroundCall } from "../../db/tables/sessions.ts";
import { senderOf } from "../../gate/background/defer.ts";
import { report } from "../../gate/background/report.ts";
import { takeUp } from "../../gate/background/take-up.ts";
import { closeCall } from "../../gate/ledger/close-calls.ts";
import { type Call, getCall, outlivesProcess } from "../../gate/ledger/ledger.ts";
import { refused } from "../../gate/ledger/results.ts";
import { type Lease, LeaseLost } from "../../sessions/dispatch/lease.ts";
import type { Session } from "../../sessions/session.ts";
import { backgroundOf } from "../../sessions/state/phase.ts";
import { AgentLoader } from "../agent/agent-loader.ts";
import { keyringOf } from "../agent/keyring.ts";
import type { WorkerContext } from "../context.ts";
import { GRACE_MS, pauseAfter, RETRY } from "./retries.ts";
import type { RunnerSignals } from "./signals.ts";

/** Sees to a held session's calls in the background as they come due, beside whatever its turn does. They need no process. */
export class BackgroundCalls {
  readonly #context: WorkerContext;
  readonly #lease: Lease;
  readonly #signals: RunnerSignals;
  readonly #underWay = new Map<string, Promise<void>>();
  readonly #stop = new AbortController();
  /** Tools run one at a time, as a turn's do. An outcome that is known does not wait for them. */
  #line: Promise<unknown> = Promise.resolve();

  constructor(context: WorkerContext, lease: Lease, signals: RunnerSignals) {
    this.#context = context;
    this.#lease = lease;
    this.#signals = signals;
  }

  get busy(): boolean {
    return this.#underWay.size > 0;
  }

  /** Takes the session as it has just been read. */
  readonly look = (session: Session): void => {
    if (this.#leaving) return;
    for (const due of backgroundOf(session)) {
      if (due.waitsOn || this.#underWay.has(due.call)) continue;
      const done = this.#seeTo(due).catch((error: unknown) => this.#pause(due, error));
      this.#underWay.set(due.call, done);
      void done.then(() => {
        this.#underWay.delete(due.call);
        this.#signals.inboxChanged();
      });
    }
  };

  /** Has a running tool stop. What is left is for the next worker. */
  async close(): Promise<void> {
    this.#stop.abort();
    if (this.busy) await unlessLate(GRACE_MS, Promise.all(this.#underWay.values()));
  }

  get #leaving(): boolean {
    return this.#signals.leaveBy !== undefined || this.#stop.signal.aborted;
  }

  async #seeTo(due: BackgroundCall): Promise<void> {
    const key = { session_id: this.#lease.session.id, tool_use_id: due.call };
    const reported = (): Promise<Call | undefined> =>
      this.#lease.write(async (tx, session) => {
        const call = await getCall(tx, key);
        if (!call.result) return call;
        await report(tx, this.#context.db.boss, session, call);
        return undefined;
      });
    const open = await reported();
    if (!open) return;
    const ran = this.#line.then(() => (this.#leaving ? undefined : this.#run(open, due.attempts)));
    this.#line = ran.catch(() => {});
    await ran;
    await reported();
  }

  async #run(call: Call, attempts: number): Promise<void> {
    const [context, lease, { signal }] = [this.#context, this.#lease, this.#stop];
    const { queries } = context.db;
    // One that was cut off, and may not start again, ends as unknown whatever is said here.
    if (attempts >= RETRY.attemptsWithCalls || !outlivesProcess({ ...call, subagent: null }))
      return this.#giveUp(call, `it failed to start ${attempts} times. The server's log has the cause.`);
    await lease.change({ type: "attempt", call: call.tool_use_id });
    const deferral = call.background as Deferral;
    const sender = await senderOf(queries, call.session_id, deferral);
    // The turn's own loader has its MCP servers connected for the turn's sender.
    const loader = new AgentLoader(context, lease, call.server);
    try {
      const agent = await loader.agent(sender.user, signal, async () => [call]);
      const turn = { id: call.turn_id, eventId: deferral.from, sender, crashes: attempts };
      const keyring = keyringOf(context, lease.session, sender.user);
      const stopped = (): boolean => signal.aborted;
      await takeUp({ ...context, queries, lease, agent, turn, keyring, roots: [], signal, stopped }, call, deferral);
    } catch (error) {
      if (!(error instanceof Refusal) || error.kind === "unavailable") throw error;
      await this.#giveUp(call, error.message);
    } finally {
      await loader.close();
    }
  }

  async #giveUp(call: Call, why: string): Promise<void> {
    const ending = { outcome: "cancelled", result: refused(`Not run: ${why}`) } as const;
    await this.#lease.write(async (tx) =>
      closeCall({ tx, audit: this.#context.audit }, await getCall(tx, call), ending),
    );
  }

  /** The call is still due, so the next look tries it again. */
  async #pause({ attempts }: BackgroundCall, error: unknown): Promise<void> {
    if (error instanceof LeaseLost) return this.#signals.leaveWithin(0);
    this.#context.fault("gate", error);
    await sleep(pauseAfter(attempts + 1), undefined, { signal: this.#stop.signal }).catch(() => {});
  }
}
