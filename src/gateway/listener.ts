import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { authWarnings } from "../config/auth-warnings.ts";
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
  /** Ends open streams and the listener's own timer. */
  stop(): void;
}

/** The API as a Node request listener. While it is not `isOpen`, every answer is 503. */
export async function openListener(services: Services, isOpen: () => boolean = () => true): Promise<OpenListener> {
  const { db, log, config } = services;
  const issuers = (services.servesApi && config.auth) || [];
  for (const warning of authWarnings(issuers)) log.warn(warning);
  const logins = await openLogins(issuers);
  const streams = new OpenStreams(db, log);
  // This can run inside the user's own program, whose global Request and Response must stay as they are.
  const answer = getRequestListener(createApp(services, streams, logins, isOpen).fetch, {
    overrideGlobalObjects: false,
  });
  const sweep = setInterval(() => {
    forgetExpired(db.queries).catch((err: unknown) => log.warn({ err }, "Expired idempotency keys were not deleted"));
  }, EXPIRY_SWEEP_MS);

  return {
    listener(incoming, outgoing) {
      // A pipelined request waits for its turn on the connection. Until then its response never hears that the client has left.
      if (outgoing.socket) void answer(incoming, outgoing);
      else outgoing.once("socket", () => setImmediate(answer, incoming, outgoing));
    },
    stop() {
      clearInterval(sweep);
      streams.endAll();
    },
  };
}
