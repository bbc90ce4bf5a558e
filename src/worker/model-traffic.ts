import { EventEmitter, once, setMaxListeners } from "node:events";
import type { Cipher } from "../db/cipher.ts";
import type { Queries } from "../db/database.ts";
import type { Step } from "../db/tables/calls.ts";
import type { Exchange, Provider, ProviderFailure } from "../egress/forward.ts";
import type { Handling, ModelRequest } from "../egress/model-proxy.ts";
import { searchesOf, tokensOf } from "../egress/tokens.ts";
import { appendEvents, newEventId } from "../sessions/append-events.ts";
import { type Purse, readPurse } from "../sessions/budget.ts";
import type { Preview } from "../sessions/events.ts";
import { callsOf, journalStep } from "../sessions/journal.ts";
import type { Lease } from "../sessions/lease.ts";
import { meterRequest } from "../sessions/meter.ts";
import { costOf, type Prices, priceOf, unpriced } from "../tenants/prices.ts";
import { StepEvents, spanEnd } from "./step-events.ts";
import type { EndRequest, TurnWatch } from "./turn-watch.ts";

/** The process reports a response as soon as it has read it. One that is unclaimed after this long was not its own. */
const CLAIM_MS = 10_000;

export interface TrafficContext {
  lease: Lease;
  user: string;
  queries: Queries;
  provider: Provider;
  prices: Prices;
  cipher: Cipher;
  watch: TurnWatch;
  replay: Step | undefined;
  preview(preview: Preview): void;
  /** Called when `stalled` may have changed. */
  changed(): void;
  /** Called when something could not be recorded. */
  fail(error: unknown): undefined;
}

/** The model requests of one turn, in one process. Meters them all; journals and publishes the main thread's. */
export class ModelTraffic {
  /** How the latest request ended. */
  last: { failure?: ProviderFailure; stopReason?: string | null } = {};
  readonly #context: TrafficContext;
  readonly #closed = new AbortController();
  readonly #changes = new EventEmitter().setMaxListeners(0);
  /** Requests that are not yet recorded. */
  readonly #open = new Map<string, ModelRequest>();
  readonly #claimed = new Set<string>();
  readonly #journalledCalls = new Set<string>();
  #replay: Step | undefined;
  /** Requests that wait for a budget to be raised. */
  #held = 0;
  /** The cost of responses that have arrived and are not yet recorded. */
  #unrecorded = 0;

  constructor(context: TrafficContext) {
    this.#context = context;
    this.#replay = context.replay;
    setMaxListeners(0, this.#closed.signal);
  }

  /** Whether every request under way waits for a budget to be raised. */
  get stalled(): boolean {
    return this.#held > 0 && this.#open.size === 0;
  }

  async handle(request: ModelRequest): Promise<Handling> {
    const { lease, prices, cipher, fail } = this.#context;
    const { signal } = this.#closed;
    const replay = this.#replay;
    if (replay && request.kind === "main") {
      this.#replay = undefined;
      this.last = { stopReason: replay.stop_reason };
      for (const id of callsOf(replay)) this.#journalledCalls.add(id);
      return { replay };
    }

    const purse = await this.#whenAffordable(request).catch(fail);
    if (!purse) return { refuse: "The turn is over." };
    const refuse = purse.nanosLeft !== null && unpriced(prices, [request.model]);
    if (refuse) {
      this.last = { failure: { status: 402, message: refuse } };
      return { refuse };
    }
    const own = purse.modelKey && {
      key: cipher.open(lease.session.tenant_id, purse.modelKey),
      keyName: "the tenant's model_key",
    };
    const provider = { ...this.#context.provider, ...own };
    if (request.kind === "count") return { forward: { provider, signal, event: () => {}, end: () => {} } };

    const id = newEventId();
    this.#open.set(id, request);
    lease.publish([{ id, body: { type: "span.model_request_start" } }]).catch(fail);
    return { forward: this.#exchange(id, request, provider) };
  }

  /** Has held requests look at their budgets again. */
  look(): void {
    this.#changes.emit("look");
  }

  /** Undefined if the request is no longer wanted. */
  async #whenAffordable({ gone }: ModelRequest): Promise<Purse | undefined> {
    const { queries, lease, changed } = this.#context;
    while (!this.#closed.signal.aborted && !gone.aborted) {
      const looked = once(this.#changes, "look", { signal: gone }).catch(() => {});
      // Both are read in the same place among the session's writes, so that no response is counted twice or not at all.
      const [unrecorded, purse] = await lease.inOrder(
        async () => [this.#unrecorded, await readPurse(queries, lease.session.id)] as const,
      );
      if (this.#closed.signal.aborted) break;
      if (purse.nanosLeft === null || purse.nanosLeft > unrecorded) return purse;
      this.#held++;
      changed();
      await looked;
      this.#held--;
    }
    return undefined;
  }

  /** The process says that this response is its main thread's. Unlike a request's header, a shell cannot forge that. */
  claim(stepId: string): void {
    this.#claimed.add(stepId);
    this.#changes.emit("change");
  }

  /** The CLI starts calls while their response is still streaming; they wait here until it is in the journal. */
  async journalled(toolUseId: string): Promise<boolean> {
    const streaming = (): boolean => [...this.#open.values()].some(({ kind }) => kind === "main");
    await this.#until(() => this.#journalledCalls.has(toolUseId) || !streaming());
    return this.#journalledCalls.has(toolUseId);
  }

  /** Refuses new requests and abandons those under way. Resolves once all are recorded. */
  async close(): Promise<void> {
    this.#closed.abort();
    this.look();
    this.#changes.emit("change");
    await this.#until(() => this.#open.size === 0);
  }

  #exchange(id: string, request: ModelRequest, provider: Provider): Exchange {
    const { preview, changed, fail, watch } = this.#context;
    const ended = watch.request(request.model);
    const shown = new StepEvents();
    return {
      provider,
      signal: this.#closed.signal,
      event: (event) => {
        if (event.type === "content_block_start") watch.output();
        if (request.kind === "main") for (const glimpse of shown.previews(event)) preview(glimpse);
      },
      end: (step, failure) => {
        if (!this.#closed.signal.aborted) this.last = { failure, stopReason: step?.stop_reason };
        void this.#record({ id, ...request }, shown, step, failure !== undefined, ended)
          .catch(fail)
          .finally(() => {
            this.#open.delete(id);
            this.#changes.emit("change");
            if (this.stalled) changed();
          });
      },
    };
  }

  async #record(
    { id, model, kind }: ModelRequest & { id: string },
    shown: StepEvents,
    response: Step | undefined,
    failed: boolean,
    ended: EndRequest,
  ): Promise<void> {
    const { lease, user, prices } = this.#context;
    const tokens = tokensOf(response?.usage);
    const price = priceOf(prices, model);
    const cost = price ? costOf(price, tokens, searchesOf(response?.usage)) : null;
    ended({ response, tokens, cost, failed });
    this.#unrecorded += cost ?? 0;
    const whole = kind === "main" && !failed && response?.content?.length ? response : undefined;
    const step = whole && (await this.#isClaimed(whole.id)) ? whole : undefined;
    await lease.write(async (tx, session) => {
      this.#unrecorded -= cost ?? 0;
      await meterRequest(tx, session, { id, user, model, tokens, cost });
      if (step) await journalStep(tx, session, step);
      await appendEvents(tx, session.id, [
        ...(step ? shown.events(step) : []),
        { body: spanEnd({ id, user, model, tokens, cost }, failed) },
      ]);
    });
    for (const call of step ? callsOf(step) : []) this.#journalledCalls.add(call);
  }

  async #isClaimed(stepId: string): Promise<boolean> {
    let late = false;
    const timer = setTimeout(() => {
      late = true;
      this.#changes.emit("change");
    }, CLAIM_MS);
    await this.#until(() => this.#claimed.has(stepId) || this.#closed.signal.aborted || late);
    clearTimeout(timer);
    return this.#claimed.has(stepId);
  }

  async #until(condition: () => boolean): Promise<void> {
    while (!condition()) await once(this.#changes, "change");
  }
}
