import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { authWarnings } from "../config/auth-warnings.ts";
import type { Listen } from "../db/notices.ts";
import { createApp } from "./app.ts";
import { forgetExpired } from "./idempotency.ts";
import type { Services } from "./services.ts";
import { openLogins } from "./sign-on/logins.ts";
import { OpenStreams } from "./stream/open-streams.ts";

/** How long requests under way get to finish. */
export const CLOSE_GRACE_MS = 3000;
const EXPIRY_SWEEP_MS = 10 * 60_000;

export interface OpenListener {
  listener(incoming: IncomingMessage, outgoing: ServerResponse): void;
  /** Answers new requests with other services, on the same database. Requests under way and open streams go on. */
  reload(services: Services): Promise<void>;
  /** Ends open streams and the listener's own timer. */
  stop(): void;
}

/** The API as a Node request listener. While it is not `isOpen`, every answer is 503. */
export async function openListener(services: Services, isOpen: () => boolean = () => true): Promise<OpenListener> {
  const { db, log } = services;
  const streams = new OpenStreams(db, log);
  let api = await openApi(services, streams, isOpen);
  const sweep = setInterval(() => {
    forgetExpired(db.queries).catch((err: unknown) => log.warn({ err }, "Expired idempotency keys were not deleted"));
  }, EXPIRY_SWEEP_MS);

  return {
    listener(incoming, outgoing) {
      // A pipelined request waits for its turn on the connection. Until then its response never hears that the client has left.
      if (outgoing.socket) void api.answer(incoming, outgoing);
      else outgoing.once("socket", () => setImmediate(api.answer, incoming, outgoing));
    },
    async reload(next) {
      const before = api;
      api = await openApi(next, streams, isOpen);
      before.release();
    },
    stop() {
      clearInterval(sweep);
      streams.endAll();
    },
  };
}

interface Api {
  answer: ReturnType<typeof getRequestListener>;
  /** Lets it be collected once its last request is over. Its streams then learn of a revocation at their next timed check. */
  release(): void;
}

async function openApi(services: Services, streams: OpenStreams, isOpen: () => boolean): Promise<Api> {
  const { db, log, config } = services;
  const issuers = (services.servesApi && config.auth) || [];
  for (const warning of authWarnings(issuers)) log.warn(warning);
  const logins = await openLogins(issuers);
  const subscriptions = new Set<() => void>();
  const listen: Listen = (topic, hear) => {
    const stop = db.listen(topic, hear);
    subscriptions.add(stop);
    return () => {
      subscriptions.delete(stop);
      stop();
    };
  };
  const app = createApp({ ...services, db: { ...db, listen } }, streams, logins, isOpen);
  return {
    // This can run inside the user's own program, whose global Request and Response must stay as they are.
    answer: getRequestListener(app.fetch, { overrideGlobalObjects: false }),
    release() {
      for (const stop of subscriptions) stop();
    },
  };
}
