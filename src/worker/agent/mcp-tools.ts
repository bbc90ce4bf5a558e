import type { Agent } from "../../agents/agent.ts";
import type { Queries } from "../../db/database.ts";
import type { Listing } from "../../db/tables/mcp-listings.ts";
import { describeFetchError } from "../../net/guard.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import type { McpError } from "../../sessions/log/events.ts";
import { McpConnection } from "../../tools/mcp-connection.ts";
import { isTransient } from "../../tools/mcp-fault.ts";
import { NotAuthorized } from "../../tools/mcp-transport.ts";
import type { Tool } from "../../tools/tool.ts";
import type { WorkerContext } from "../context.ts";
import { storedListing, storeListing } from "./listings.ts";
import { authorizedFetch } from "./mcp-fetch.ts";

export class McpServerDown extends Error {
  readonly report: Omit<McpError, "retry_status">;

  constructor(name: string, cause: unknown) {
    super(`The MCP server ${name} cannot be used: ${describeFetchError(cause).slice(0, 500)}.`);
    const type = cause instanceof NotAuthorized ? "mcp_authentication_failed_error" : "mcp_connection_failed_error";
    this.report = { type, mcp_server_name: name, message: this.message };
  }
}

interface Known {
  listing: Listing;
  tools: Tool[];
  /** False if the server has not answered since the session woke. */
  fresh: boolean;
}

/** A held session's MCP servers. They are reached from the worker, so no credential enters the agent's process. */
export class McpTools {
  readonly #queries: Queries;
  readonly #lease: Lease;
  readonly #connections: McpConnection[];
  readonly #known = new Map<McpConnection, Known>();

  constructor(context: WorkerContext, lease: Lease, agent: Agent) {
    this.#queries = context.db.queries;
    this.#lease = lease;
    this.#connections = agent.mcp.map((server) => new McpConnection(server, authorizedFetch(context, lease, server)));
  }

  /**
   * A server that does not answer is reported to clients, and tried again next time. It keeps the tools that it last
   * listed, since another list would cost the conversation its cache and its thinking. An unchanged list gives the same objects.
   * If that server is `awaited` by a call, this throws `McpServerDown`, so that the call is not spent on it.
   */
  async list(awaited: readonly string[], unwanted: AbortSignal): Promise<Tool[]> {
    const due = this.#connections.filter((connection) => !this.#known.get(connection)?.fresh);
    await Promise.all(due.map((connection) => this.#refresh(connection, awaited, unwanted)));
    return this.#connections.flatMap((connection) => this.#known.get(connection)?.tools ?? []);
  }

  async close(): Promise<void> {
    await Promise.all(this.#connections.map((connection) => connection.close()));
  }

  #refresh(connection: McpConnection, awaited: readonly string[], unwanted: AbortSignal): Promise<void> {
    const { name } = connection.server;
    return connection.list().then(
      async (listing) => {
        unwanted.throwIfAborted();
        await storeListing(this.#queries, this.#lease, name, listing);
        this.#keep(connection, listing, true);
      },
      async (cause: unknown) => {
        const stored = await storedListing(this.#queries, this.#lease, name);
        unwanted.throwIfAborted();
        const down = new McpServerDown(name, cause);
        // A refused credential is an answer, which the call can be given as long as its tool is known.
        if (awaited.includes(name) && !(stored && cause instanceof NotAuthorized && !isTransient(cause))) throw down;
        if (stored) this.#keep(connection, stored, false);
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

  #keep(connection: McpConnection, listing: Listing, fresh: boolean): void {
    const known = this.#known.get(connection);
    const same = known && JSON.stringify(known.listing) === JSON.stringify(listing);
    this.#known.set(connection, { listing, fresh, tools: same ? known.tools : connection.toolsOf(listing) });
  }
}
