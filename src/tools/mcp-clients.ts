import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { disconnect } from "./mcp-transport.ts";

interface Shared {
  client: Promise<Client>;
  users: number;
}

/**
 * Shares one client among a session's requests to a server. After a fault, new requests get a new client, since the old
 * one may be wedged or forgotten. Closing a client ends all its requests, so the old one stays until its last has ended.
 */
export class McpClients {
  readonly #connect: () => Promise<Client>;
  readonly #open = new Set<Shared>();
  readonly #closing = new Set<Promise<void>>();
  #current: Shared | undefined;

  constructor(connect: () => Promise<Client>) {
    this.#connect = connect;
  }

  /** A rejection of `work` counts as a fault of the client. */
  async use<T>(work: (client: Promise<Client>) => Promise<T>): Promise<T> {
    this.#current ??= this.#start();
    const shared = this.#current;
    shared.users++;
    try {
      return await work(shared.client);
    } catch (error) {
      this.#retire(shared);
      throw error;
    } finally {
      if (--shared.users === 0 && shared !== this.#current) this.#end(shared);
    }
  }

  /** Ends every request. The next `use` connects again. */
  async close(): Promise<void> {
    this.#current = undefined;
    for (const shared of this.#open) this.#end(shared);
    await Promise.all(this.#closing);
  }

  #start(): Shared {
    const shared: Shared = { client: this.#connect(), users: 0 };
    this.#open.add(shared);
    const gone = (): void => {
      this.#retire(shared);
      this.#open.delete(shared);
    };
    shared.client.then((client) => {
      client.onclose = gone;
    }, gone);
    return shared;
  }

  #retire(shared: Shared): void {
    if (this.#current === shared) this.#current = undefined;
  }

  #end(shared: Shared): void {
    if (!this.#open.delete(shared)) return;
    const closing: Promise<void> = shared.client
      .then(disconnect, () => {})
      .finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }
}
