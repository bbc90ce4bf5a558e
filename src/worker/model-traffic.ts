import { EventEmitter, once, setMaxListeners } from "node:events";
import type { Step } from "../db/tables/calls.ts";
import type { Exchange, Provider, ProviderFailure } from "../egress/forward.ts";
import type { Handling, ModelRequest } from "../egress/model-proxy.ts";
import { tokensOf } from "../egress/tokens.ts";
import { appendEvents, newEventId } from "../sessions/append-events.ts";
import type { Preview } from "../sessions/events.ts";
import { callsOf, journalStep } from "../sessions/journal.ts";
import type { Lease } from "../sessions/lease.ts";
import { meterRequest } from "../sessions/meter.ts";
import { StepEvents, spanEnd } from "./step-events.ts";

/** The process reports a response as soon as it has read it. One that is unclaimed after this long was not its own. */
const CLAIM_MS = 10_000;

export interface TrafficContext {
  lease: Lease;
  user: string;
  provider: Provider;
  replay: Step | undefined;
  preview(preview: Preview): void;
  /** Called when something could not be recorded. */
  fail(error: unknown): void;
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

  constructor(context: TrafficContext) {
    this.#context = context;
    this.#replay = context.replay;
    setMaxListeners(0, this.#closed.signal);
  }

  async handle(request: ModelRequest): Promise<Handling> {
    const { lease, provider, fail } = this.#context;
    const { signal } = this.#closed;
    if (signal.aborted) return { refuse: "The turn is over." };
    if (request.kind === "count") return { forward: { provider, signal, event: () => {}, end: () => {} } };

    const replay = this.#replay;
    if (replay && request.kind === "main") {
      this.#replay = undefined;
      this.last = { stopReason: replay.stop_reason };
      for (const id of callsOf(replay)) this.#journalledCalls.add(id);
      return { replay };
    }

    const id = newEventId();
    this.#open.set(id, request);
    lease
      .write((tx, session) => appendEvents(tx, session.id, [{ id, body: { type: "span.model_request_start" } }]))
      .catch(fail);
    return { forward: this.#exchange(id, request) };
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
    this.#changes.emit("change");
    await this.#until(() => this.#open.size === 0);
  }

  #exchange(id: string, request: ModelRequest): Exchange {
    const { provider, preview, fail } = this.#context;
    const shown = new StepEvents();
    return {
      provider,
      signal: this.#closed.signal,
      event: (event) => {
        if (request.kind === "main") for (const glimpse of shown.previews(event)) preview(glimpse);
      },
      end: (step, failure) => {
        if (!this.#closed.signal.aborted) this.last = { failure, stopReason: step?.stop_reason };
        void this.#record({ id, ...request }, shown, step, failure !== undefined)
          .catch(fail)
          .finally(() => {
            this.#open.delete(id);
            this.#changes.emit("change");
          });
      },
    };
  }

  async #record(
    { id, model, kind }: ModelRequest & { id: string },
    shown: StepEvents,
    response: Step | undefined,
    failed: boolean,
  ): Promise<void> {
    const { lease, user } = this.#context;
    const whole = kind === "main" && !failed && response?.content?.length ? response : undefined;
    const step = whole && (await this.#isClaimed(whole.id)) ? whole : undefined;
    const tokens = tokensOf(response?.usage);
    await lease.write(async (tx, session) => {
      await meterRequest(tx, session, { id, user, model, tokens });
      if (step) await journalStep(tx, session, step);
      await appendEvents(tx, session.id, [...(step ? shown.events(step) : []), { body: spanEnd(id, tokens, failed) }]);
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
