import type { Step } from "../../db/tables/calls.ts";
import type { ProviderFailure } from "../../egress/failure.ts";
import type { NewEvent } from "../../sessions/log/append-events.ts";
import { journalStep } from "../../sessions/log/journal.ts";
import { charge, type MeteredRequest } from "../../sessions/spend/meter.ts";
import { joinWrites } from "../../sessions/state/apply.ts";
import { recordInThread } from "../../sessions/threads/steps.ts";
import type { BudgetHold } from "./budget-hold.ts";
import { followFiles } from "./lost-files.ts";
import type { OpenRequests } from "./open-requests.ts";
import { errorOf, type StepEvents, spanEnd } from "./step-events.ts";
import type { Attempt, TrafficContext } from "./traffic-context.ts";

const COMPACTED = { type: "agent.thread_context_compacted" } as const;

/** How a request has ended. */
interface Ended {
  /** Of its start event. Undefined if that could not be stored. */
  startId: Promise<string | undefined>;
  metered: MeteredRequest;
  failed: boolean;
  answer: Step | undefined;
  shown: StepEvents;
}

/** Stores the end of each of a turn's requests in one commit: its cost, its events, the journal and the exchange. */
export class StepWriter {
  /** Whether a step of the primary thread has been journalled. */
  stepped = false;
  /** The provider's latest, which says why a file has gone from the conversation. */
  refusal: ProviderFailure | undefined;
  readonly #context: TrafficContext;
  readonly #open: OpenRequests;
  readonly #budget: BudgetHold;

  constructor(context: TrafficContext, open: OpenRequests, budget: BudgetHold) {
    this.#context = context;
    this.#open = open;
    this.#budget = budget;
  }

  async write({ provider: { dialect }, draft: sent, run }: Attempt, ended: Ended): Promise<void> {
    const { metered, failed, answer, shown } = ended;
    const { lease, work, conversation } = this.#context;
    const cost = metered.cost ?? 0;
    this.#budget.unrecorded += cost;
    const step = answer && (await this.#open.isClaimed(answer.id)) ? answer : undefined;
    const draft = step && sent;
    // A turn's first step shows which of its message's files the model got.
    const opening = this.stepped || work.lastStep ? undefined : work;
    const { files, notices = [] } = draft && !run ? followFiles(draft, opening, this.refusal, dialect.megabytes) : {};
    const exchanges = step && draft?.answered(step, files);
    const errors = notices.map(
      (message): NewEvent => ({ body: { type: "session.error", error: errorOf({ message }) } }),
    );
    // The SDK reports only the primary thread's compactions.
    const compacted = run && draft?.fresh?.cause === "compaction" ? [{ body: COMPACTED }] : [];
    const events = step ? [...errors, ...compacted, ...shown.events(step)] : [];
    const startId = await ended.startId;
    if (!startId) throw new Error("The request's start could not be recorded.");
    const unfinished = this.#context.interrupted() && !run ? shown.stopped() : {};
    const journalled = run ? recordInThread(run.task, metered, step) : step ? journalStep(step) : unfinished;
    const saved = exchanges && (await (run ?? conversation).save(exchanges));
    const all = [...events, { body: spanEnd(startId, metered, failed) }];
    const committed = lease.commit(({ session }) =>
      joinWrites(charge(session, metered), journalled, saved?.(session) ?? {}, {
        events: all.map((event) => ({ ...event, thread_id: run?.task.thread })),
      }),
    );
    void lease.inOrder(async () => (this.#budget.unrecorded -= cost));
    await committed;
    if (!step) return;
    this.stepped ||= !run;
    this.#open.inJournal(step);
  }
}
