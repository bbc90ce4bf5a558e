import type { LookupAddress } from "node:dns";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Duplex, Writable } from "node:stream";
import { createSecureContext, type SecureContext, TLSSocket } from "node:tls";
import { isPublicAddress } from "../../net/public-address.ts";
import type { Destination } from "../relay.ts";
import type { Authority } from "./authority.ts";
import { exchange } from "./exchange.ts";
import { Scrubber } from "./scrubber.ts";
import { bytesOf, NotRelayed, type Secret } from "./secret.ts";

const MAX_OPEN_REQUESTS = 128;
const TLS_HANDSHAKE = 0x16;

export interface InterceptorOptions {
  authority: Authority;
  /** What real hosts are checked against. */
  trusted: SecureContext;
  /** Whether any secret is for this host now. */
  covers(host: string, port: number): Promise<boolean>;
  /** Is asked for each request, so that a change takes effect at once. */
  secretsFor(host: string, port: number): Promise<Secret[]>;
  /** No secret is sent until this resolves. */
  record(secret: Secret, host: string, port: number): Promise<void>;
  count(what: "sent" | "scrubbed" | "refused", times: number): void;
}

/** Stands between one process and the hosts that it has secrets for. */
export class Interceptor {
  readonly #options: InterceptorOptions;
  /** One for all hosts, which keeps old values too: a host can hand back what another was sent, or one since replaced. */
  readonly #scrubber: Scrubber;
  readonly #covered = new Set<string>();
  readonly #unread = new Map<Writable, string>();
  #open = 0;

  constructor(options: InterceptorOptions) {
    this.#options = options;
    this.#scrubber = new Scrubber((times) => options.count("scrubbed", times));
  }

  /** A host stays covered when its secret goes. */
  async covers(host: string, port: number): Promise<boolean> {
    const key = keyOf({ host, port });
    if (!this.#covered.has(key) && (await this.#options.covers(host, port))) this.#covered.add(key);
    return this.#covered.has(key);
  }

  /** Is told of what passes the proxy unread, to end it before its host is ever sent a secret. */
  unread(toClient: Writable, to: Destination): void {
    if (this.#covered.has(keyOf(to))) toClient.destroy();
    this.#unread.set(toClient, keyOf(to));
    for (const each of this.#unread.keys()) if (each.destroyed) this.#unread.delete(each);
  }

  /** Serves an open tunnel as its host, whatever name the client's TLS asks for. `limit` can refuse a request. Never rejects. */
  async tunnel(client: Duplex, to: Destination, limit: () => string | undefined): Promise<void> {
    try {
      // An end that comes before TLS has begun would go unheard, and the connection would keep its place.
      client.allowHalfOpen = false;
      if (!client.readableEnded) await once(client, "readable");
      const start: Buffer | null = client.read();
      if (!start) return void client.destroy();
      client.unshift(start);
      const secure = start[0] === TLS_HANDSHAKE;
      const url = secure ? new URL(`https://${to.url.hostname}:${to.port}`) : to.url;
      const secureContext = secure && createSecureContext(await this.#options.authority.issue(to.host));
      createServer((incoming, response) => {
        const refusal = limit();
        if (refusal) response.writeHead(429).end(`${refusal}\n`);
        else void this.relay(incoming, response, { ...to, url }, incoming.url ?? "");
      }).emit("connection", secureContext ? new TLSSocket(client, { isServer: true, secureContext }) : client);
    } catch {
      client.destroy();
    }
  }

  /** Never rejects. */
  async relay(incoming: IncomingMessage, response: ServerResponse, to: Destination, path: string): Promise<void> {
    const { trusted, secretsFor, record, count } = this.#options;
    const { url, host, port, lookup } = to;
    const sent = new Set<Secret>();
    const use = async (secret: Secret): Promise<void> => {
      if (sent.has(secret)) return;
      await refuseInTheClear(secret.name, to);
      await record(secret, host, port);
      for (const [toClient, key] of this.#unread) if (key === keyOf(to)) toClient.destroy();
      sent.add(secret);
      count("sent", 1);
    };
    try {
      if (++this.#open > MAX_OPEN_REQUESTS)
        throw new NotRelayed(429, `The limit is ${MAX_OPEN_REQUESTS} open requests to hosts that have a secret.`);
      if (!path.startsWith("/")) throw new NotRelayed(400, "Inside a tunnel, ask for a path and not a URL.");
      const secrets = await secretsFor(host, port);
      for (const secret of secrets) this.#scrubber.add(secret);
      const plan = { origin: new URL(url.origin), path, lookup, trusted, secrets, use, scrubber: this.#scrubber };
      await exchange(incoming, response, plan);
    } catch (error) {
      if (error instanceof NotRelayed) count("refused", 1);
      if (response.headersSent) return void response.destroy();
      // A certificate's names, for one, are the host's own words.
      const said = await this.#scrubber.text(bytesOf(`${(error as Error).message}\n`));
      const status = error instanceof NotRelayed ? error.status : 502;
      response.writeHead(status, "Not Relayed", { connection: "close" }).end(said, "latin1");
    } finally {
      this.#open--;
    }
  }
}

const keyOf = ({ host, port }: Pick<Destination, "host" | "port">): string => `${host} ${port}`;

/** Plain http may carry a secret only to a private address, which the operator must have named in `privateHosts`. */
async function refuseInTheClear(name: string, { url, host, lookup }: Destination): Promise<void> {
  if (url.protocol === "https:") return;
  const found = await new Promise((resolve) => lookup(host, { all: true }, (_, all) => resolve(all)));
  if ((found as LookupAddress[]).some(({ address }) => isPublicAddress(address)))
    throw new NotRelayed(403, `${name} is not sent in the clear to a public host. Use https://${url.host}.`);
}
