import { setMaxListeners } from "node:events";
import type { Queries } from "../../db/database.ts";
import { newId } from "../../db/ids.ts";
import type { Step } from "../../db/tables/calls.ts";
import { refusal, replayAnswer } from "../../egress/answer.ts";
import { afterRefusal, compose } from "../../egress/conversation/compose.ts";
import type { Draft } from "../../egress/conversation/draft.ts";
import { type RequestBody, split } from "../../egress/conversation/messages.ts";
import { isRefusal, type ProviderFailure, tooLarge } from "../../egress/failure.ts";
import { forward, type Outcome, prepare, unsent } from "../../egress/forward.ts";
import { MAX_REQUEST_BYTES, type ModelRequest } from "../../egress/model-proxy.ts";
import { fit } from "../../egress/providers/dialects.ts";
import type { Provider } from "../../egress/providers/provider.ts";
import type { ProviderFor } from "../../egress/providers/providers.ts";
import { searchesOf, serverToolUseOf, tokensOf } from "../../egress/tokens.ts";
import type { Inexact } from "../../gate/call-request.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import type { NewEvent } from "../../sessions/log/append-events.ts";
import type { Preview } from "../../sessions/log/events.ts";
import { callsOf, journalStep } from "../../sessions/log/journal.ts";
import { charge, type MeteredRequest } from "../../sessions/spend/meter.ts";
import { joinWrites } from "../../sessions/state/apply.ts";
import { recordInThread } from "../../sessions/threads/steps.ts";
import { costOf, type Prices, priceOf, scaled, unpriced } from "../../tenants/prices.ts";
import type { LateCharges } from "../chores/late-charges.ts";
import type { TurnWatch } from "../turn/turn-watch.ts";
import type { Work } from "../turn/work.ts";
import { BudgetHold } from "./budget-hold.ts";
import type { Conversation } from "./conversation.ts";
import { followFiles } from "./lost-files.ts";
import { MAIN, OpenRequests } from "./open-requests.ts";
import { recordStart } from "./record-start.ts";
import { errorOf, StepEvents, spanEnd } from "./step-events.ts";
import { Subagents } from "./subagents.ts";
import type { ThreadRun } from "./thread-run.ts";

const OVER: Outcome = { answer: refusal("The turn is over.") };
const COMPACTED = { type: "agent.thread_context_compacted" } as const;
const NO_SEARCH: Outcome = { answer: refusal("This tenant's model provider cannot search the web.") };

export interface TrafficContext {
  lease: Lease;
  work: Work;
  conversation: Conversation;
  queries: Queries;
  lateCharges: LateCharges;
  providerFor: ProviderFor;
  prices: Prices;
  watch: TurnWatch;
  preview(preview: Preview): void;
  interrupted(): boolean;
  /** Aborted when the turn's calls are to stop. */
  tools: AbortSignal;
  /** Called when `stalled` may have changed. */
  changed(): void;
  /** Called when something could not be recorded. */
  fail(error: unknown): undefined;
}

/** One request to the provider. Without a draft, the body goes out as it came. */
interface Attempt {
  request: ModelRequest & { body: RequestBody };
  provider: Provider;
  draft: Draft | undefined;
  /** The subagent that it says it is for. That decides whose usage it counts as, but not the session's total. */
  run: ThreadRun | undefined;
}

/** The model requests of one turn, in one process. Meters them all; journals and publishes each thread's steps. */
export class ModelTraffic {
  /** How the latest request ended. */
  last: { failure?: ProviderFailure | undefined; response?: Step | undefined } = {};
  /** Whether a step has been journalled. */
  stepped = false;
  readonly open = new OpenRequests();
  readonly subagents: Subagents;
  readonly #context: TrafficContext;
  readonly #closed = new AbortController();
  readonly #budget: BudgetHold;
  readonly #inexact = new Map<string, Inexact>();
  #replay: Step | undefined;
  #refusal: ProviderFailure | undefined;
  /** The steps that are on their way. */
  readonly #streaming = new Set<StepEvents>();

  constructor(context: TrafficContext) {
    this.#context = context;
    this.#replay = context.work.replay;
    this.subagents = new Subagents(context.queries, context.lease.session.id, context.tools);
    this.#budget = new BudgetHold(context);
    setMaxListeners(0, this.#closed.signal);
    context.conversation.turnBegins(context.work);
  }

  /** Whether every request under way waits for a budget to be raised. */
  get stalled(): boolean {
    return this.#budget.held > 0 && this.open.count === 0;
  }

  async handle(request: ModelRequest): Promise<Outcome> {
    const { lease, prices, providerFor, fail } = this.#context;
    const { kind, body } = request;
    const run = await this.subagents.runOf(request, this.#closed.signal).catch(fail);
    const replay = kind === "subagent" ? body && run?.replayFor(body) : kind === "main" && this.#replay;
    if (replay) {
      if (kind === "main") this.#replay = undefined;
      this.open.inJournal(replay);
      return this.#note({ answer: replayAnswer(replay, body?.stream !== false), response: replay });
    }
    if (!body) return this.#note(unsent(tooLarge(MAX_REQUEST_BYTES / 2 ** 20)));

    const remaining = await this.#budget.whenAffordable(request.gone, this.#closed.signal).catch(fail);
    if (!remaining) return OVER;
    const message = remaining.nanosLeft !== null && unpriced(prices, [body.model]);
    if (message) return this.#note({ answer: refusal(message), failure: { status: 402, message } });
    const provider = providerFor(lease.session.tenant_id, remaining);
    if (typeof provider === "string") return this.#note(unsent({ status: 403, message: provider }));
    if (request.searches && provider.dialect.search === false) return NO_SEARCH;
    const fitted = fit(provider.dialect, { ...request, body });
    if (kind !== "count") return this.#converse(fitted, provider, run);
    const written = prepare(provider, fitted, split(fitted.body));
    return "answer" in written ? written : forward(provider, written, this.#closed.signal);
  }

  /** Has held requests look at their budgets again. */
  look(): void {
    this.#budget.look();
  }

  /** Sends the previews of the answer so far again, for a stream that has just opened. */
  previewAgain(): void {
    for (const shown of this.#streaming) for (const glimpse of shown.soFar()) this.#context.preview(glimpse);
  }

  /** What is wrong with a call whose numbers the process has rounded. */
  inexact(toolUseId: string): Inexact | undefined {
    return this.#inexact.get(toolUseId);
  }

  /** Refuses new requests and abandons those under way. Resolves once all are recorded. */
  async close(): Promise<void> {
    this.#closed.abort();
    this.look();
    await this.open.close();
    await this.#context.conversation.turnEnds();
  }

  /** Sends a request as the next of its conversation, and once more afresh if the provider refuses that. */
  async #converse(request: Attempt["request"], provider: Provider, run: ThreadRun | undefined): Promise<Outcome> {
    const { conversation, fail } = this.#context;
    const { kind, body } = request;
    const replay = run ? undefined : this.#replay;
    if (kind !== "other") await this.open.stepRecorded(run?.task.thread ?? MAIN);
    const known = await conversation.sourceOf(request, this.subagents.withAccounts(body), run).catch(fail);
    if (known === undefined) return OVER;
    const source = known && { ...known, dialect: provider.dialect.name };
    const draft = source ? compose({ ...source, pending: replay && callsOf(replay) }) : undefined;
    if (kind === "main" && draft?.fresh) await conversation.summary.stored();
    const outcome = await this.#attempt({ request, provider, draft, run });
    const fresh = source && draft && outcome.failure && afterRefusal(source, draft, outcome.failure);
    return fresh ? this.#attempt({ request, provider, draft: fresh, run }) : outcome;
  }

  async #attempt(attempt: Attempt): Promise<Outcome> {
    const { request, provider, draft, run } = attempt;
    const { lease, work, prices, conversation, watch, preview, changed, fail } = this.#context;
    const { signal } = this.#closed;
    if (signal.aborted) return OVER;
    const { path, body } = request;
    const headers = { ...request.headers, ...(draft?.betas.length && { "anthropic-beta": draft.betas.join() }) };
    const written = prepare(provider, { path, headers }, draft?.body ?? split(body));
    if ("answer" in written) return this.#note(written);

    const id = newId("req");
    const stepOf = request.kind === "main" ? MAIN : request.kind === "subagent" ? run?.task.thread : undefined;
    this.open.add(id, stepOf);
    const started = recordStart(lease, request, run?.task).catch(fail);
    const ended = watch.request(body.model, provider);
    const shown = new StepEvents(body.thinking?.display === "updates", run?.task.thread);
    if (stepOf) this.#streaming.add(shown);
    const outcome = await forward(provider, written, signal, (event) => {
      if (event.type === "content_block_start") watch.output();
      if (stepOf) for (const glimpse of shown.previews(event)) preview(glimpse);
    });
    this.#streaming.delete(shown);

    const { response, failure, uncountedBytes = 0 } = outcome;
    const [tokens, serverTools] = [tokensOf(response?.usage, uncountedBytes), serverToolUseOf(response?.usage)];
    const price = priceOf(prices, body.model);
    const cost = price
      ? costOf(scaled(price, provider.priceFactor(body.model)), tokens, searchesOf(response?.usage))
      : null;
    const metered = {
      id,
      user: work.turn.sender.user,
      model: body.model,
      revision: conversation.revision,
      tokens,
      serverTools,
      cost,
      estimated: uncountedBytes > 0,
    };
    ended(metered, outcome, draft);
    const step = stepOf && !failure && response?.content?.length ? response : undefined;
    if (step) this.open.answered(id, step);
    // The process claims a step only once it has the answer, so this is not waited for.
    void this.#record(attempt, started, metered, failure !== undefined, step, shown)
      .catch((error: unknown) => {
        fail(error);
        return this.#context.lateCharges.add(lease.session, metered);
      })
      .finally(() => {
        this.open.recorded(id);
        if (this.stalled) changed();
      });
    return this.#note(outcome);
  }

  async #record(
    { provider: { dialect }, draft: sent, run }: Attempt,
    started: Promise<string | undefined>,
    metered: MeteredRequest,
    failed: boolean,
    answer: Step | undefined,
    shown: StepEvents,
  ): Promise<void> {
    const { lease, work, conversation } = this.#context;
    const cost = metered.cost ?? 0;
    this.#budget.unrecorded += cost;
    const step = answer && (await this.open.isClaimed(answer.id)) ? answer : undefined;
    const draft = step && sent;
    // A turn's first step shows which of its message's files the model got.
    const opening = this.stepped || work.lastStep ? undefined : work;
    const { files, notices = [] } = draft && !run ? followFiles(draft, opening, this.#refusal, dialect.megabytes) : {};
    const exchanges = step && draft?.answered(step, files);
    const errors = notices.map(
      (message): NewEvent => ({ body: { type: "session.error", error: errorOf({ message }) } }),
    );
    // The SDK reports only the primary thread's compactions.
    const compacted = run && draft?.fresh?.cause === "compaction" ? [{ body: COMPACTED }] : [];
    const events = step ? [...errors, ...compacted, ...shown.events(step)] : [];
    const startId = await started;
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
    this.open.inJournal(step);
  }

  #note(outcome: Outcome): Outcome {
    const { response, failure } = outcome;
    if (!this.#closed.signal.aborted) this.last = { response, failure };
    if (failure && isRefusal(failure)) {
      this.#refusal = failure;
      this.#context.watch.refused(failure);
    }
    for (const { id = "", input } of response?.content ?? []) {
      const numbers = response?.inexact?.[id]?.numbers;
      if (numbers) this.#inexact.set(id, { numbers, input: input as Inexact["input"] });
    }
    return outcome;
  }
}
