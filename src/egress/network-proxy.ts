import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, STATUS_CODES } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { Refusal } from "../db/refusal.ts";
import { AddressRefused, type Guard } from "../net/guard.ts";
import { hostOf, portOf } from "../net/hosts.ts";
import { type Destination, relay } from "./relay.ts";
import type { Interceptor } from "./secrets/interceptor.ts";

const MAX_CONNECTIONS = 128;
const MAX_PER_MINUTE = 1200;
const ESTABLISHED = "HTTP/1.1 200 OK\r\n\r\n";
const IDLE_MS = 10 * 60_000;

export interface Attempt {
  host: string;
  port: number;
  /** Why it was refused, if it was. */
  reason?: string | undefined;
}

export interface NetworkProxyOptions {
  /** Without one, it listens on a loopback port, behind a password. */
  socket: string | undefined;
  allowed(host: string, port: number): boolean;
  guard: Guard;
  /** The most connections a minute, where that is not an agent's limit. */
  perMinute?: number;
  /** Takes over the requests to hosts that have a secret. */
  intercept?: Interceptor | undefined;
  /** No connection is made until this resolves. It rejects with a `Refusal` past a limit. */
  record(attempt: Attempt): Promise<void>;
}

type Admission = (Destination & { intercept?: Interceptor | undefined }) | { status: number; reason: string };

/** Serves one agent process its only way to the network, as an HTTP proxy. `url` is set when it listens on a port. */
export async function startNetworkProxy(options: NetworkProxyOptions): Promise<{ url?: string; close(): void }> {
  const login = options.socket ? undefined : `agent:${randomBytes(16).toString("hex")}`;
  const { perMinute = MAX_PER_MINUTE } = options;
  const rateLimit = `The limit is ${perMinute} connections a minute.`;
  let window = { since: 0, count: 0 };
  const tooFast = (): boolean => {
    if (Date.now() > window.since + 60_000) window = { since: Date.now(), count: 0 };
    return ++window.count > perMinute;
  };
  const admit = async ({ headers }: IncomingMessage, target: string): Promise<Admission> => {
    if (login && headers["proxy-authorization"] !== `Basic ${btoa(login)}`)
      return { status: 407, reason: "This proxy is another session's." };
    if (tooFast()) return { status: 429, reason: rateLimit };
    return check(options, target).catch((error: unknown) =>
      error instanceof Refusal
        ? { status: 429, reason: error.message }
        : { status: 502, reason: "The connection could not be recorded." },
    );
  };

  const server = createServer({ requestTimeout: 0 }, async (incoming, response) => {
    const admission = await admit(incoming, incoming.url ?? "");
    if ("reason" in admission) return void response.writeHead(admission.status).end(`${admission.reason}\n`);
    const { intercept, url } = admission;
    if (intercept) return intercept.relay(incoming, response, admission, url.pathname + url.search);
    options.intercept?.unread(response, admission);
    relay(incoming, response, admission).catch(({ message }: Error) =>
      response.headersSent ? response.destroy() : response.writeHead(502).end(`${message}\n`),
    );
  });

  server.on("connect", async (incoming: IncomingMessage, client: Duplex, head: Buffer) => {
    client.on("error", () => {});
    const refuse = (status: number, reason: string): void =>
      void client.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n\r\n${reason}\n`);
    const admission = await admit(incoming, `http://${incoming.url}`);
    if ("reason" in admission) return refuse(admission.status, admission.reason);
    if (admission.intercept) {
      client.write(ESTABLISHED);
      client.unshift(head);
      return admission.intercept.tunnel(client, admission, () => (tooFast() ? rateLimit : undefined));
    }
    options.intercept?.unread(client, admission);
    const upstream = connect({ host: admission.host, port: admission.port, lookup: admission.lookup });
    const failed = ({ message }: Error): void => refuse(502, message);
    upstream.once("error", failed).once("connect", () => {
      upstream.off("error", failed).write(head);
      client.write(ESTABLISHED);
      pipeline(client, upstream, client, () => upstream.destroy());
    });
    client.once("close", () => upstream.destroy());
  });

  const open = new Set<Duplex>();
  server.maxConnections = MAX_CONNECTIONS;
  server.on("connection", (socket) => {
    open.add(socket.setTimeout(IDLE_MS, () => socket.destroy()).once("close", () => open.delete(socket)));
  });
  await once(options.socket ? server.listen(options.socket) : server.listen(0, "127.0.0.1"), "listening");
  return {
    url: login && `http://${login}@127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      for (const socket of open) socket.destroy();
    },
  };
}

async function check({ allowed, guard, record, intercept }: NetworkProxyOptions, target: string): Promise<Admission> {
  if (!/^http:/i.test(target) || !URL.canParse(target))
    return { status: 400, reason: "Give an http URL, or use CONNECT." };
  const url = new URL(target);
  const [host, port] = [hostOf(url), portOf(url)];
  // The list comes first, since even looking a name up would carry it out.
  const admission: Admission = allowed(host, port)
    ? await guard.resolve(host, port).then(
        (lookup) => ({ lookup, host, port, url }),
        (error: Error) =>
          error instanceof AddressRefused
            ? { status: 403, reason: error.message }
            : { status: 502, reason: `${host} was not found.` },
      )
    : { status: 403, reason: `${host}, at port ${port}, is not in this agent's network.` };
  await record({ host, port, reason: "reason" in admission ? admission.reason : undefined });
  return "reason" in admission || !(await intercept?.covers(host, port)) ? admission : { ...admission, intercept };
}
