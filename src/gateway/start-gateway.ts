import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { createApp } from "./app.ts";
import { forgetExpired } from "./idempotency.ts";
import type { Services } from "./services.ts";
import { OpenStreams } from "./stream/open-streams.ts";

/** Longer than a load balancer's usual minute, so that it is never this side that closes a connection about to be used. */
const KEEP_ALIVE_MS = 75_000;
const CLOSE_GRACE_MS = 3000;
const CLOSE_CHECK_MS = 20;
const EXPIRY_SWEEP_MS = 10 * 60_000;

export interface GatewayOptions extends Services {
  host: string;
  /** 0 takes any free port. */
  port: number;
}

export interface Gateway {
  url: string;
  /** Ends open streams, gives requests under way a moment to finish, and closes every connection. */
  close(): Promise<void>;
}

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { db, log, host, port } = options;
  const streams = new OpenStreams(db, log);
  // `serve` can run inside the user's own program, whose global Request and Response must stay as they are.
  const listener = getRequestListener(createApp(options, streams).fetch, { overrideGlobalObjects: false });
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (incoming, outgoing) => {
    // A pipelined request waits for its turn on the connection. Until then its response never hears that the client has left.
    if (outgoing.socket) void listener(incoming, outgoing);
    else outgoing.once("socket", () => setImmediate(listener, incoming, outgoing));
  });
  await listen(server, host, port);
  server.on("error", (err) => log.error({ err }, "The gateway could not accept a connection"));

  const sweep = setInterval(() => {
    forgetExpired(db.queries).catch((err: unknown) => log.warn({ err }, "Expired idempotency keys were not deleted"));
  }, EXPIRY_SWEEP_MS);

  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      clearInterval(sweep);
      streams.endAll();
      const idle = setInterval(() => server.closeIdleConnections(), CLOSE_CHECK_MS);
      const grace = setTimeout(() => server.closeAllConnections(), CLOSE_GRACE_MS);
      await new Promise((closed) => server.close(closed));
      clearInterval(idle);
      clearTimeout(grace);
    },
  };
}

async function listen(server: Server, host: string, port: number): Promise<void> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    throw new Error(
      code === "EADDRINUSE"
        ? `Port ${port} on ${host} is already in use. Stop the program that has it, or choose another with --port.`
        : `Cannot listen on ${host}, port ${port}: ${message}. Check --host and --port.`,
      { cause },
    );
  }
}
