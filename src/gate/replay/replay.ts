// Follows one tenant's recorded calls, in order, as another config would have judged them. It runs no tool.

import { type Catalog, definedTools } from "../../agents/catalog.ts";
import type { Allowance } from "../../config/allowance-names.ts";
import { claimsOf, overdrafts } from "../policy/overdrafts.ts";
import { needsOf, nextRequirement } from "../policy/requirements.ts";
import type { Observation } from "../policy/rules.ts";
import { reachVerdict, type Verdict } from "../policy/verdict.ts";
import { MemoryTally, type Use } from "./memory-tally.ts";
import type { CallRecord } from "./records.ts";
import { caseOf, isReplayable, type Trial } from "./rejudge.ts";

export interface Judgement {
  verdict: "allow" | "ask" | "deny";
  rule: string;
  /** With "ask": whose approval. An earlier release did not record it. */
  needs?: string | undefined;
  reason?: string | undefined;
  /** What the config's code threw. */
  failure?: string | undefined;
}

export interface Listener {
  /** Once for each call. */
  met(judgeable: boolean): void;
  /** At most once for each call. */
  changed(record: CallRecord, was: Judgement, now: Judgement): void;
  observed(observation: Observation): void;
}

interface OpenCall {
  /** Its latest recorded verdict. */
  judged: CallRecord;
  met?: true;
  /** Whether it has waited for an approval. From then on, only a denial is a change. */
  asked?: true;
  /** The verdict that differed. */
  changed?: Judgement["verdict"];
  /** The rules whose approval it is taken to have, if it starts. */
  approved: string[];
  /** Set once it is counted. */
  uses?: Use[] | undefined;
}

export const allowancesIn = (catalog: Catalog): Allowance[] =>
  definedTools(catalog).flatMap(({ allowances = [] }) => allowances);

/** Calls before `since` are not judged, and only fill the allowances. */
export class Replay {
  readonly #trial: Trial;
  readonly #since: number;
  readonly #listener: Listener;
  readonly #tally: MemoryTally;
  readonly #open = new Map<string, OpenCall>();

  constructor(trial: Trial, since: Date, listener: Listener) {
    this.#trial = trial;
    this.#since = since.getTime();
    this.#listener = listener;
    this.#tally = new MemoryTally(allowancesIn(trial.catalog));
  }

  async take(record: CallRecord): Promise<void> {
    const { action, call_id: id, outcome } = record;
    const at = Date.parse(record.at);
    this.#tally.moveTo(at, record.seq);
    const call = this.#open.get(id);
    if (action === "call.judged") {
      const judged: OpenCall = { approved: [], ...call, judged: record };
      this.#open.set(id, judged);
      if (at >= this.#since && isReplayable(record) && !judged.changed) await this.#judge(judged);
    } else if (!call) return;
    else if (action === "call.started") await this.#start(call, record, at >= this.#since);
    else if (action === "approval.requested") {
      if (!record.stopped) return;
      this.#tally.release(call.uses ?? []);
      call.uses = undefined;
    } else {
      if (outcome === "failed") this.#tally.release(call.uses ?? []);
      if (outcome !== "unknown" || !call.uses?.length) this.#open.delete(id);
    }
  }

  async #judge(open: OpenCall): Promise<void> {
    const { judged, met } = open;
    const found = await caseOf(this.#trial, judged, judged);
    if (!met) this.#listener.met(found !== undefined);
    open.met = true;
    if (!found) return;
    const verdict =
      "deny" in found
        ? found
        : await reachVerdict(found.call, {
            ...found.context,
            tally: open.uses ? undefined : this.#tally.asOf(judged.totals_at),
            observed: (observation) => met ?? this.#listener.observed(observation),
          });
    const [was, now] = [recorded(judged), judgementOf(verdict)];
    if ("requirements" in verdict) open.approved = verdict.requirements.map(({ rule }) => rule);
    const differs =
      open.asked || judged.approval_id
        ? (was.verdict === "deny") !== (now.verdict === "deny")
        : was.verdict !== now.verdict || (was.needs ?? now.needs) !== now.needs;
    if (was.verdict === "ask") open.asked = true;
    if (!differs) return;
    open.changed = now.verdict;
    this.#listener.changed(judged, was, now);
    // It would have run now, whatever became of it later.
    if (now.verdict === "allow" && "claims" in verdict) open.uses ??= this.#tally.take(verdict.claims);
  }

  /** Calls that were judged side by side each fitted alone, so the allowances are looked at again, as the gate does. */
  async #start(open: OpenCall, record: CallRecord, judging: boolean): Promise<void> {
    // No other tool has allowances.
    if (record.server !== "app" || open.uses || open.changed === "deny") return;
    const found = await caseOf(this.#trial, open.judged, record);
    const claims = found && "call" in found && (await claimsOf(found.call, { ...found.context, tally: this.#tally }));
    if (!claims || "deny" in claims) return;
    const over = await overdrafts(
      judging ? claims.filter(({ rule }) => !open.approved.includes(rule)) : [],
      this.#tally,
    );
    const now = judgementOf("deny" in over ? over : { rule: "default", requirements: over, claims });
    if (now.verdict !== "allow" && !open.changed) {
      open.changed = now.verdict;
      this.#listener.changed(record, recorded(open.judged), now);
    }
    if (now.verdict !== "deny") open.uses = this.#tally.take(claims);
  }
}

/** A call that a person allowed had been asked about. */
function recorded({ verdict = "allow", rule = "", needs, approval_id }: CallRecord): Judgement {
  return { verdict: verdict === "allow" && approval_id ? "ask" : verdict, rule, needs };
}

function judgementOf(verdict: Verdict): Judgement {
  if ("deny" in verdict)
    return {
      verdict: "deny",
      rule: verdict.rule,
      reason: verdict.deny,
      failure: verdict.cause ? String(verdict.cause) : undefined,
    };
  const first = nextRequirement(verdict.requirements, []);
  return first
    ? { verdict: "ask", rule: first.rule, needs: needsOf(verdict.requirements) }
    : { verdict: "allow", rule: verdict.rule };
}
