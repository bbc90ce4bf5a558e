import type { Queries } from "../../db/database.ts";
import { SerialQueue } from "../../db/serial-queue.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import {
  addRequest,
  failRequest,
  lastRequestOf,
  MAX_RECORDED_BYTES,
  measureRequests,
  type NewRequest,
  readRequest,
} from "../../sessions/log/recorded-requests.ts";
import { differenceOf, type RequestParts } from "../../sessions/log/request-parts.ts";

type About = Pick<NewRequest, "event_id" | "kind" | "model"> & { thread_id: string | null };
type Last = RequestParts & { position: number };

/** Keeps one turn's requests as they go out, so that one which is never answered is on record too. */
export class RequestRecorder {
  readonly #queries: Queries;
  readonly #lease: Lease;
  /** Each builds on what the one before has stored. */
  readonly #queue = new SerialQueue();
  readonly #lasts = new Map<About["thread_id"], Last>();
  #stored: { count: number; bytes: number } | undefined;

  constructor(queries: Queries, lease: Lease) {
    this.#queries = queries;
    this.#lease = lease;
  }

  /** `body` ends with `messages` and a brace. */
  sent(about: About, body: Buffer, messages: string): Promise<void> {
    const cut = Math.max(0, body.length - Buffer.byteLength(messages) - 1);
    return this.#queue.run(() => this.#add(about, { head: body.subarray(0, cut), messages: body.subarray(cut) }));
  }

  failed(eventId: string, error: string): Promise<void> {
    return this.#queue.run(() => this.#lease.commit(() => failRequest(eventId, error)));
  }

  async #add(about: About, parts: RequestParts): Promise<void> {
    const stored = this.#stored ?? (await measureRequests(this.#queries, this.#lease.session.id));
    // A request to sum up a page or to search is part of no conversation.
    const inThread = about.kind !== "other";
    const last = inThread ? await this.#lastOf(about.thread_id) : undefined;
    const [head, messages] = [differenceOf(last?.head, parts.head), differenceOf(last?.messages, parts.messages)];
    const bytes = parts.head.length + parts.messages.length;
    const withIt = stored.bytes + bytes - head.shared - messages.shared;
    const kept = withIt <= MAX_RECORDED_BYTES;
    const position = stored.count + 1;
    // A commit can fail after it took effect.
    this.#stored = undefined;
    await this.#lease.commit(() =>
      addRequest({
        ...about,
        position,
        bytes,
        previous: last?.position ?? null,
        head_shared: head.shared,
        head_rest: kept ? head.rest : null,
        messages_shared: messages.shared,
        messages_rest: kept ? messages.rest : null,
      }),
    );
    this.#stored = { count: position, bytes: kept ? withIt : stored.bytes };
    if (kept && inThread) this.#lasts.set(about.thread_id, { ...parts, position });
  }

  async #lastOf(thread: About["thread_id"]): Promise<Last | undefined> {
    const known = this.#lasts.get(thread);
    if (known) return known;
    const { id } = this.#lease.session;
    const position = await lastRequestOf(this.#queries, id, thread);
    return position === undefined ? undefined : { ...(await readRequest(this.#queries, id, position)), position };
  }
}
