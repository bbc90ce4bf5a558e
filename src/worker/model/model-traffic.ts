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
import { type NewEvent, newEventId } from "../../sessions/log/append-events.ts";
import type { Preview } from "../../sessions/log/events.ts";
import { callsOf, journalStep } from "../../sessions/log/journal.ts";
import { charge, type MeteredRequest } from "../../sessions/spend/meter.ts";
import { joinWrites } from "../../sessions/state/apply.ts";
import { costOf, type Prices, priceOf, scaled, unpriced } from "../../tenants/prices.ts";
import type { LateCharges } from "../chores/late-charges.ts";
import type { TurnWatch } from "../turn/turn-watch.ts";
import type { Work } from "../turn/work.ts";
import { BudgetHold } from "./budget-hold.ts";
import type { Conversation } from "./conversation.ts";
import { followFiles } from "./lost-files.ts";
import { OpenRequests } from "./open-requests.ts";
import { errorOf, StepEvents, spanEnd } from "./step-events.ts";

const OVER: Outcome = { answer: refusal("The turn is over.") };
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
}

/** The model requests of one turn, in one process. Meters them all; journals and publishes the main thread's. */
export class ModelTraffic {
  /** How the latest request ended. */
  last: { failure?: ProviderFailure | undefined; response?: Step | undefined } = {};
  /** Whether a step has been journalled. */
  stepped = false;
  readonly open = new OpenRequests();
  readonly #context: TrafficContext;
  readonly #closed = new AbortController();
  readonly #budget: BudgetHold;
  readonly #inexact = new Map<string, Inexact>();
  #replay: Step | undefined;
  #refusal: ProviderFailure | undefined;
  /** The main thread's response that is on its way. */
  #streaming: StepEvents | undefined;

  constructor(context: TrafficContext) {
    this.#context = context;
    this.#replay = context.work.replay;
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
    const replay = this.#replay;
    if (replay && kind === "main") {
      this.#replay = undefined;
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
    if (kind !== "count") return this.#converse(fitted, provider, replay);
    const written = prepare(provider, fitted, split(fitted.body));
    return "answer" in written ? written : forward(provider, written, this.#closed.signal);
  }

  /** Has held requests look at their budgets again. */
  look(): void {
    this.#budget.look();
  }

  /** Sends the previews of the answer so far again, for a stream that has just opened. */
  previewAgain(): void {
    for (const glimpse of this.#streaming?.soFar() ?? []) this.#context.preview(glimpse);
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
  async #converse(request: Attempt["request"], provider: Provider, replay: Step | undefined): Promise<Outcome> {
    const { conversation, fail } = this.#context;
    const { kind, body } = request;
    if (kind === "main" || kind === "compaction") await this.open.mainRecorded();
    const known = await conversation.sourceOf(request, body).catch(fail);
    if (known === undefined) return OVER;
    const source = known && { ...known, dialect: provider.dialect.name };
    const draft = source ? compose({ ...source, pending: replay && callsOf(replay) }) : undefined;
    if (kind === "main" && draft?.fresh) await conversation.summary.stored();
    const outcome = await this.#attempt({ request, provider, draft });
    const fresh = source && draft && outcome.failure && afterRefusal(source, draft, outcome.failure);
    return fresh ? this.#attempt({ request, provider, draft: fresh }) : outcome;
  }

  async #attempt({ request, provider, draft }: Attempt): Promise<Outcome> {
    const { lease, work, prices, conversation, watch, preview, changed, fail } = this.#context;
    const { signal } = this.#closed;
    if (signal.aborted) return OVER;
    const { path, body } = request;
    const headers = { ...request.headers, ...(draft?.betas.length && { "anthropic-beta": draft.betas.join() }) };
    const written = prepare(provider, { path, headers }, draft?.body ?? split(body));
    if ("answer" in written) return this.#note(written);

    const id = newId("req");
    this.open.add(id, request);
    const started = this.#start(request).catch(fail);
    const ended = watch.request(body.model, provider);
    const shown = new StepEvents(body.thinking?.display === "updates");
    if (request.kind === "main") this.#streaming = shown;
    const outcome = await forward(provider, written, signal, (event) => {
      if (event.type === "content_block_start") watch.output();
      if (request.kind === "main") for (const glimpse of shown.previews(event)) preview(glimpse);
    });
    if (this.#streaming === shown) this.#streaming = undefined;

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
    const whole = !failure && response?.content?.length ? response : undefined;
    const exchanges = whole && request.kind === "subagent" && draft?.answered(whole);
    if (exchanges) conversation.keepForSubagent(request, exchanges);
    const step = whole && request.kind === "main" ? { step: whole, draft } : undefined;
    // The process claims a step only once it has the answer, so this is not waited for.
    void this.#record(started, metered, failure !== undefined, step, shown, provider)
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

  /** Gives the id of a request's start event. The main thread's is stored with its step. Others run side by side, and keep their order. */
  async #start({ kind }: ModelRequest): Promise<string> {
    const [{ lease }, body] = [this.#context, { type: "span.model_request_start" } as const];
    if (kind === "main") return lease.announce(body);
    const id = newEventId();
    await lease.publish([{ id, body }]);
    return id;
  }

  async #record(
    started: Promise<string | undefined>,
    metered: MeteredRequest,
    failed: boolean,
    answered: { step: Step; draft: Draft | undefined } | undefined,
    shown: StepEvents,
    { dialect }: Provider,
  ): Promise<void> {
    const { lease, work, conversation } = this.#context;
    const cost = metered.cost ?? 0;
    this.#budget.unrecorded += cost;
    const { step, draft } = answered && (await this.open.isClaimed(answered.step.id)) ? answered : {};
    // A turn's first step shows which of its message's files the model got.
    const opening = this.stepped || work.lastStep ? undefined : work;
    const { files, notices = [] } = draft ? followFiles(draft, opening, this.#refusal, dialect.megabytes) : {};
    const exchanges = step && draft?.answered(step, files);
    const errors = notices.map(
      (message): NewEvent => ({ body: { type: "session.error", error: errorOf({ message }) } }),
    );
    const events = step ? [...errors, ...shown.events(step)] : [];
    const startId = await started;
    if (!startId) throw new Error("The request's start could not be recorded.");
    const unfinished = this.#context.interrupted() ? shown.stopped() : {};
    const saved = exchanges && (await conversation.save(exchanges));
    const committed = lease.commit(({ session }) =>
      joinWrites(charge(session, metered), step ? journalStep(step) : unfinished, saved?.(session) ?? {}, {
        events: [...events, { body: spanEnd(startId, metered, failed) }],
      }),
    );
    void lease.inOrder(async () => (this.#budget.unrecorded -= cost));
    await committed;
    if (!step) return;
    this.stepped = true;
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
