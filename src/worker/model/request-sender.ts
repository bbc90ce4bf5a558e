import { newId } from "../../db/ids.ts";
import { split } from "../../egress/conversation/messages.ts";
import { forward, type Outcome, prepare } from "../../egress/forward.ts";
import { meterRequest } from "./meter-request.ts";
import { MAIN, type OpenRequests } from "./open-requests.ts";
import { recordStart } from "./record-start.ts";
import { RequestRecorder } from "./request-recorder.ts";
import { StepEvents } from "./step-events.ts";
import type { StepWriter } from "./step-writer.ts";
import type { Attempt, TrafficContext } from "./traffic-context.ts";

/** Takes each of a turn's requests to the provider, previews its response, and hands that on to be stored. */
export class RequestSender {
  readonly #context: TrafficContext;
  readonly #open: OpenRequests;
  readonly #writer: StepWriter;
  readonly #stored: () => void;
  readonly #recorder: RequestRecorder | undefined;
  /** The steps that are on their way. */
  readonly #streaming = new Set<StepEvents>();

  /** `stored` is called when a request is no longer open. */
  constructor(context: TrafficContext, open: OpenRequests, writer: StepWriter, stored: () => void) {
    this.#context = context;
    this.#open = open;
    this.#writer = writer;
    this.#stored = stored;
    this.#recorder = context.recordRequests ? new RequestRecorder(context.queries, context.lease) : undefined;
  }

  previewAgain(): void {
    for (const shown of this.#streaming) for (const glimpse of shown.soFar()) this.#context.preview(glimpse);
  }

  async send(attempt: Attempt, signal: AbortSignal): Promise<Outcome> {
    const { request, provider, draft, run } = attempt;
    const { lease, watch, preview, fail } = this.#context;
    const { kind, path, body } = request;
    const headers = { ...request.headers, ...(draft?.betas.length && { "anthropic-beta": draft.betas.join() }) };
    const outgoing = draft?.body ?? split(body);
    const written = prepare(provider, { path, headers }, outgoing);
    if ("answer" in written) return written;

    const id = newId("req");
    const stepOf = kind === "main" ? MAIN : kind === "subagent" ? run?.task.thread : undefined;
    this.#open.add(id, stepOf);
    const started = this.#start(attempt, written.body, outgoing.messages).catch(fail);
    const ended = watch.request(body.model, provider);
    const shown = new StepEvents(body.thinking?.display === "updates", run?.task.thread);
    if (stepOf) this.#streaming.add(shown);
    const outcome = await forward(provider, written, signal, (event) => {
      if (event.type === "content_block_start") watch.output();
      if (stepOf) for (const glimpse of shown.previews(event)) preview(glimpse);
    });
    this.#streaming.delete(shown);

    const { response, failure } = outcome;
    const metered = meterRequest(this.#context, id, attempt, outcome);
    ended(metered, outcome, draft);
    const answer = stepOf && !failure && response?.content?.length ? response : undefined;
    if (answer) this.#open.answered(id, answer);
    if (failure) this.#open.failed(id);
    const startId = failure ? this.#failed(started, failure.message).catch(fail) : started;
    // The process claims a step only once it has the answer, so this is not waited for.
    void this.#writer
      .write(attempt, { startId, metered, failed: failure !== undefined, answer, shown })
      .catch((error: unknown) => {
        fail(error);
        return this.#context.lateCharges.add(lease.session, metered);
      })
      .finally(() => {
        this.#open.recorded(id);
        this.#stored();
      });
    return outcome;
  }

  /** Gives the id of the request's start event. */
  async #start({ request, run }: Attempt, body: Buffer, messages: string): Promise<string> {
    const event_id = await recordStart(this.#context.lease, request, run?.task);
    const kind = request.kind === "count" ? "other" : request.kind;
    const about = { event_id, kind, model: request.body.model, thread_id: run?.task.thread ?? null };
    await this.#recorder?.sent(about, body, messages);
    return event_id;
  }

  async #failed(started: Promise<string | undefined>, error: string): Promise<string | undefined> {
    const eventId = await started;
    if (eventId) await this.#recorder?.failed(eventId, error);
    return eventId;
  }
}
