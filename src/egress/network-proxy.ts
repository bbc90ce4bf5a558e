import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse, STATUS_CODES } from "node:http";
import { type AddressInfo, connect, type LookupFunction } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { Refusal } from "../db/refusal.ts";
import { AddressRefused, type Guard } from "../net/guard.ts";
import { hostOf, portOf } from "../net/hosts.ts";

const MAX_CONNECTIONS = 128;
const MAX_PER_MINUTE = 1200;
const HOP_BY_HOP = /^(connection|expect|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade)$/;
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
  intercept?: object | undefined;
  /** No connection is made until this resolves. It rejects with a `Refusal` past a limit. */
  record(attempt: Attempt): Promise<void>;
}

type Admission = { lookup: LookupFunction; host: string; port: number; url: URL } | { status: number; reason: string };

/** Serves one agent process its only way to the network, as an HTTP proxy. `url` is set when it listens on a port. */
export async function startNetworkProxy(options: NetworkProxyOptions): Promise<{ url?: string; close(): void }> {
  const login = options.socket ? undefined : `agent:${randomBytes(16).toString("hex")}`;
  let window = { since: 0, count: 0 };
  const admit = async ({ headers }: IncomingMessage, target: string): Promise<Admission> => {
    if (login && headers["proxy-authorization"] !== `Basic ${btoa(login)}`)
      return { status: 407, reason: "This proxy is another session's." };
    if (Date.now() > window.since + 60_000) window = { since: Date.now(), count: 0 };
    if (++window.count > MAX_PER_MINUTE)
      return { status: 429, reason: `The limit is ${MAX_PER_MINUTE} connections a minute.` };
    return check(options, target).catch((error: unknown) =>
      error instanceof Refusal
        ? { status: 429, reason: error.message }
        : { status: 502, reason: "The connection could not be recorded." },
    );
  };

  const server = createServer({ requestTimeout: 0 }, async (incoming, response) => {
    const admission = await admit(incoming, incoming.url ?? "");
    if ("reason" in admission) return void response.writeHead(admission.status).end(`${admission.reason}\n`);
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
    const upstream = connect({ host: admission.host, port: admission.port, lookup: admission.lookup });
    const failed = ({ message }: Error): void => refuse(502, message);
    upstream.once("error", failed).once("connect", () => {
      upstream.off("error", failed).write(head);
      client.write("HTTP/1.1 200 OK\r\n\r\n");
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

/** Node throws on some headers that either side may send, so all of this runs where a throw is caught. */
async function relay(
  incoming: IncomingMessage,
  response: ServerResponse,
  { url, lookup }: { url: URL; lookup: LookupFunction },
): Promise<void> {
  const headers = {
    ...endToEnd(incoming),
    host: url.host,
    ...(incoming.headers["transfer-encoding"] && { "transfer-encoding": "chunked" }),
  };
  const outgoing = request(url.origin, {
    path: url.pathname + url.search,
    method: incoming.method,
    headers,
    lookup,
    agent: false,
  });
  response.on("close", () => outgoing.destroy());
  outgoing.on("error", () => {}).flushHeaders();
  incoming.pipe(outgoing);
  const [answer] = (await once(outgoing, "response")) as [IncomingMessage];
  response.writeHead(answer.statusCode ?? 502, endToEnd(answer));
  pipeline(answer, response, () => {});
}

function endToEnd({ headers }: IncomingMessage): IncomingMessage["headers"] {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

async function check({ allowed, guard, record }: NetworkProxyOptions, target: string): Promise<Admission> {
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
    : { status: 403, reason: `${host} is not in this agent's network.` };
  await record({ host, port, reason: "reason" in admission ? admission.reason : undefined });
  return admission;
}
