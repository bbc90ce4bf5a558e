import type { Agent } from "../../agents/agent.ts";
import type { Listing } from "../../db/tables/mcp-listings.ts";
import { describeFetchError } from "../../net/guard.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import type { McpError } from "../../sessions/log/events.ts";
import { findCredential, type Keyring } from "../../tenants/credentials.ts";
import { serviceFor } from "../../tenants/services.ts";
import { CONNECT_TOOL, connectTool } from "../../tools/connect-tool.ts";
import { McpConnection } from "../../tools/mcp-connection.ts";
import { isTransient } from "../../tools/mcp-fault.ts";
import { type McpServer, urlOf } from "../../tools/mcp-server.ts";
import { NotAuthorized } from "../../tools/mcp-transport.ts";
import { hideTokens, type Tool, withoutTokens } from "../../tools/tool.ts";
import { listingKey, storedListing, storeListing } from "./listings.ts";
import { authorizedFetch, keyringFor } from "./mcp-fetch.ts";

export class McpServerDown extends Error {
  readonly report: Omit<McpError, "retry_status">;

  constructor(name: string, cause: unknown) {
    super(`The MCP server ${name} cannot be used: ${describeFetchError(cause).slice(0, 500)}.`);
    const type = cause instanceof NotAuthorized ? "mcp_authentication_failed_error" : "mcp_connection_failed_error";
    this.report = { type, mcp_server_name: name, message: this.message };
  }
}

interface Known {
  /** Equal for as long as the tools are. */
  source: string;
  tools: Tool[];
  /** False if the server has not answered since the session woke. */
  fresh: boolean;
}

/** The calls that a turn has open. */
export type OpenCalls = readonly { server: string; tool: string; subagent?: string | null }[];

/** A held session's MCP servers. They are reached from the worker, so no credential enters the agent's process. */
export class McpTools {
  /** Of the latest caller. */
  #keyring: Keyring;
  #vaults: string;
  readonly #lease: Lease;
  readonly #agentId: string;
  readonly #connections: McpConnection[];
  readonly #tokens = new Set<string>();
  readonly #known = new Map<McpConnection, Known>();

  constructor(keyring: Keyring, lease: Lease, agent: Agent) {
    this.#keyring = keyring;
    this.#vaults = String(lease.session.vault_ids);
    this.#lease = lease;
    this.#agentId = agent.id;
    this.#connections = agent.mcp.map(
      (server) =>
        new McpConnection(
          server,
          authorizedFetch(
            () => this.#keyring,
            server,
            (token) => this.#tokens.add(token),
          ),
        ),
    );
  }

  /**
   * A server that does not answer is reported to clients, and tried again next time. It keeps the tools that it last
   * listed, since another list would cost the conversation its cache and its thinking. An unchanged list gives the same objects.
   * If that server is `awaited` by a call, this throws `McpServerDown`, so that the call is not spent on it.
   */
  async list(keyring: Keyring, awaited: OpenCalls, unwanted: AbortSignal): Promise<Tool[]> {
    const vaults = String((await this.#lease.latest()).session.vault_ids);
    if (keyring.user !== this.#keyring.user || vaults !== this.#vaults) await this.#handOver(keyring, vaults);
    unwanted.throwIfAborted();
    const due = this.#connections.filter((connection) => !this.#known.get(connection)?.fresh);
    await Promise.all(due.map((connection) => this.#refresh(connection, awaited, unwanted)));
    return this.#connections.flatMap((connection) => this.#known.get(connection)?.tools ?? []);
  }

  async close(): Promise<void> {
    await Promise.all(this.#connections.map((connection) => connection.close()));
  }

  /** A server may tie its session to whoever opened it, so it starts afresh with another credential, or other vaults. */
  async #handOver(next: Keyring, vaults: string): Promise<void> {
    for (const connection of this.#connections) {
      const [{ server }, known] = [connection, this.#known.get(connection)];
      const url = urlOf(server);
      if (!url) continue;
      const [was, is] = await Promise.all(
        [this.#keyring, next].map((each) => findCredential(keyringFor(each, server), url)),
      );
      // The last caller may have removed theirs since.
      if (vaults === this.#vaults && was?.id === is?.id && (is || this.#tokens.size === 0)) continue;
      await connection.close();
      if (known) known.fresh = false;
    }
    this.#keyring = next;
    this.#vaults = vaults;
  }

  #refresh(connection: McpConnection, awaited: OpenCalls, unwanted: AbortSignal): Promise<void> {
    const [{ name }, { queries }] = [connection.server, this.#keyring];
    const key = listingKey(this.#lease, this.#agentId, name);
    const open = awaited.filter(({ server }) => server === name);
    const connecting = open.some(({ tool }) => tool === CONNECT_TOOL);
    return connection.list().then(
      async (given) => {
        unwanted.throwIfAborted();
        const listing: Listing = JSON.parse(hideTokens(JSON.stringify(given), this.#tokens));
        await storeListing(queries, this.#lease, key, listing);
        this.#keep(connection, listing, { fresh: true, connecting });
      },
      async (cause: unknown) => {
        const stored = await storedListing(queries, this.#lease, key);
        const unconnected = cause instanceof NotAuthorized && (await this.#lacksCredential(connection.server));
        unwanted.throwIfAborted();
        // That is no fault: a call of any of its tools will ask for the credential.
        if (unconnected)
          return this.#keep(connection, stored ?? [], { fresh: false, connecting: connecting || !stored });
        const down = new McpServerDown(name, cause);
        // A refused credential is an answer, which the call can be given as long as its tool is known.
        const known = stored ?? (connecting ? [] : undefined);
        if (open.length > 0 && !(known && cause instanceof NotAuthorized && !isTransient(cause))) throw down;
        if (known) this.#keep(connection, known, { fresh: false, connecting, refusal: down.message });
        const consequence = stored
          ? "Calls of its tools fail until it is back."
          : "This turn goes on without its tools.";
        const error: McpError = {
          ...down.report,
          message: `${down.message} ${consequence}`,
          retry_status: { type: "retrying" },
        };
        await this.#lease.publish([{ body: { type: "session.error", error } }]);
      },
    );
  }

  async #lacksCredential(server: McpServer): Promise<boolean> {
    const url = urlOf(server);
    return Boolean(url && serviceFor(this.#keyring.services, url) && !(await findCredential(this.#keyring, url)));
  }

  #keep(
    connection: McpConnection,
    listing: Listing,
    { fresh, connecting, refusal }: { fresh: boolean; connecting: boolean; refusal?: string },
  ): void {
    const [known, source] = [this.#known.get(connection), JSON.stringify([listing, connecting, connecting && refusal])];
    if (known?.source === source) return void this.#known.set(connection, { ...known, fresh });
    const tools = connection
      .toolsOf(listing)
      .map((tool): Tool => ({ ...tool, run: async (...call) => withoutTokens(await tool.run(...call), this.#tokens) }));
    this.#known.set(connection, {
      source,
      fresh,
      tools: connecting ? [connectTool(connection.server, refusal), ...tools] : tools,
    });
  }
}
