import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { CLOSE_GRACE_MS, type OpenListener, openListener } from "./listener.ts";
import type { Services } from "./services.ts";

/** Longer than a load balancer's usual minute, so that it is never this side that closes a connection about to be used. */
const KEEP_ALIVE_MS = 75_000;
const CLOSE_CHECK_MS = 20;

export interface GatewayOptions extends Services {
  host: string;
  /** 0 takes any free port. */
  port: number;
}

export interface Gateway extends Pick<OpenListener, "reload"> {
  url: string;
  /** Ends open streams, gives requests under way a moment to finish, and closes every connection. */
  close(): Promise<void>;
}

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { log, host, port } = options;
  const { listener, reload, stop } = await openListener(options);
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, listener);
  await listen(server, host, port).catch((error: unknown) => {
    stop();
    throw error;
  });
  server.on("error", (err) => log.error({ err }, "The gateway could not accept a connection"));

  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    reload,
    async close() {
      stop();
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
