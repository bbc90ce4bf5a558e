import { setMaxListeners } from "node:events";
import type { Step } from "../../db/tables/calls.ts";
import { refusal, replayAnswer } from "../../egress/answer.ts";
import { afterRefusal, compose } from "../../egress/conversation/compose.ts";
import { split } from "../../egress/conversation/messages.ts";
import { isRefusal, type ProviderFailure, tooLarge } from "../../egress/failure.ts";
import { forward, type Outcome, prepare, unsent } from "../../egress/forward.ts";
import { MAX_REQUEST_BYTES, type ModelRequest } from "../../egress/model-proxy.ts";
import { fit } from "../../egress/providers/dialects.ts";
import type { Provider } from "../../egress/providers/provider.ts";
import type { Inexact } from "../../gate/call-request.ts";
import { callsOf } from "../../sessions/log/journal.ts";
import { unpriced } from "../../tenants/prices.ts";
import { BudgetHold } from "./budget-hold.ts";
import { MAIN, OpenRequests } from "./open-requests.ts";
import { RequestSender } from "./request-sender.ts";
import { StepWriter } from "./step-writer.ts";
import { Subagents } from "./subagents.ts";
import type { ThreadRun } from "./thread-run.ts";
import type { Attempt, TrafficContext } from "./traffic-context.ts";

const OVER: Outcome = { answer: refusal("The turn is over.") };
const NO_SEARCH: Outcome = { answer: refusal("This tenant's model provider cannot search the web.") };

/** The model requests of one turn, in one process. Decides whether each is replayed, held, refused or sent, and as what. */
export class ModelTraffic {
  /** How the latest request ended. */
  last: { failure?: ProviderFailure | undefined; response?: Step | undefined } = {};
  readonly open = new OpenRequests();
  readonly subagents: Subagents;
  readonly #context: TrafficContext;
  readonly #closed = new AbortController();
  readonly #budget: BudgetHold;
  readonly #writer: StepWriter;
  readonly #sender: RequestSender;
  readonly #inexact = new Map<string, Inexact>();
  #replay: Step | undefined;

  constructor(context: TrafficContext) {
    this.#context = context;
    this.#replay = context.work.replay;
    this.subagents = new Subagents(context.queries, context.lease.session.id, context.tools);
    this.#budget = new BudgetHold(context);
    this.#writer = new StepWriter(context, this.open, this.#budget);
    this.#sender = new RequestSender(context, this.open, this.#writer, () => this.stalled && context.changed());
    setMaxListeners(0, this.#closed.signal);
    context.conversation.turnBegins(context.work);
  }

  /** Whether a step has been journalled. */
  get stepped(): boolean {
    return this.#writer.stepped;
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
    this.#sender.previewAgain();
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
    const { signal } = this.#closed;
    return signal.aborted ? OVER : this.#note(await this.#sender.send(attempt, signal));
  }

  #note(outcome: Outcome): Outcome {
    const { response, failure } = outcome;
    if (!this.#closed.signal.aborted) this.last = { response, failure };
    if (failure && isRefusal(failure)) {
      this.#writer.refusal = failure;
      this.#context.watch.refused(failure);
    }
    for (const { id = "", input } of response?.content ?? []) {
      const numbers = response?.inexact?.[id]?.numbers;
      if (numbers) this.#inexact.set(id, { numbers, input: input as Inexact["input"] });
    }
    return outcome;
  }
}
