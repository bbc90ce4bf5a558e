import { finished } from "node:stream";
import type { Logger } from "pino";
import type { Database } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Viewer } from "../../gate/inbox/summary.ts";
import type { Http } from "../context.ts";
import { holdOf } from "../memory/holds.ts";
import { type Pieces, pacedBody } from "../memory/paced-body.ts";
import { followInbox } from "./follow-inbox.ts";
import { type Following, followSession } from "./follow-session.ts";

const MAX_STREAMS_PER_USER = 500;

const HEADERS = {
  "content-type": "text/event-stream; charset=utf-8",
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
};

/** The streams that this process serves. */
export class OpenStreams {
  readonly #db: Database;
  readonly #log: Logger;
  readonly #byUser = new Map<string, Set<AbortController>>();

  constructor(db: Database, log: Logger) {
    this.#db = db;
    this.#log = log;
  }

  open(http: Http, principal: Principal, following: Following): Response {
    return this.#serve(http, principal, following.dialect.headers, (stop, report) => {
      const holds = { page: holdOf(http, "streams"), backlog: holdOf(http, "backlogs") };
      return followSession(this.#db, following, holds, stop, report);
    });
  }

  openInbox(http: Http, viewer: Viewer): Response {
    return this.#serve(http, viewer.principal, {}, (stop, report) =>
      followInbox(this.#db, viewer, http.var.stillValid, stop, report),
    );
  }

  #serve(
    http: Http,
    { tenant, user }: Principal,
    headers: Record<string, string> | undefined,
    follow: (stop: AbortSignal, report: (error: unknown) => void) => AsyncGenerator<string | Pieces>,
  ): Response {
    const owner = `${tenant} ${user}`;
    const streams = this.#byUser.get(owner) ?? new Set();
    if (streams.size >= MAX_STREAMS_PER_USER) {
      throw new Refusal("too_many", `A user may have ${MAX_STREAMS_PER_USER} streams open at once. Close one first.`);
    }
    const stop = new AbortController();
    this.#byUser.set(owner, streams.add(stop));
    const frames = follow(stop.signal, (err) =>
      this.#log.warn({ err, request_id: http.var.requestId }, "A stream could not read the database"),
    );

    // Unlike a "close" listener, this also fires for a client that has already left.
    finished(http.env.outgoing, () => {
      stop.abort();
      streams.delete(stop);
      if (streams.size === 0) this.#byUser.delete(owner);
    });

    return http.body(pacedBody(http, frames), 200, { ...HEADERS, ...headers });
  }

  endAll(): void {
    for (const streams of this.#byUser.values()) for (const stop of streams) stop.abort();
  }
}
