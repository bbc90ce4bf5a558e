import { createHash } from "node:crypto";
import type { ListedTool, Listing } from "../db/tables/mcp-listings.ts";
import { callMcpTool } from "./mcp-call.ts";
import { McpClients } from "./mcp-clients.ts";
import { isSkipped, readListing } from "./mcp-listing.ts";
import { type McpServer, urlOf } from "./mcp-server.ts";
import { connect } from "./mcp-transport.ts";
import { acceptAny, type Tool } from "./tool.ts";

/** One session's connection to one MCP server. It connects when it is first needed, and again after a fault. */
export class McpConnection {
  readonly server: McpServer;
  readonly #clients: McpClients;
  #closed = new AbortController();

  constructor(server: McpServer, authorizedFetch: typeof fetch) {
    this.server = server;
    this.#clients = new McpClients(() => connect(server, authorizedFetch));
  }

  /** Rejects in about 30 seconds at most if the server does not give its tools. */
  list(): Promise<Listing> {
    return this.#clients.use(async (client) => readListing(await client, this.server));
  }

  /** The tools of a listing, however old, under the policy of today. */
  toolsOf(listing: Listing): Tool[] {
    return listing.flatMap((entry) => (isSkipped(entry) ? [] : (this.#toolOf(entry) ?? [])));
  }

  close(): Promise<void> {
    this.#closed.abort();
    this.#closed = new AbortController();
    return this.#clients.close();
  }

  #toolOf({ name, description, inputSchema, readOnly }: ListedTool): Tool | undefined {
    const { server } = this;
    const policy = server.policy(name);
    if (!policy) return undefined;
    const tool: Tool = {
      server: server.name,
      name,
      description,
      inputSchema,
      timeoutMs: server.timeoutMs,
      url: urlOf(server),
      parse: acceptAny,
      effect: readOnly ? "none" : "once",
      approval: policy === "allow" ? undefined : policy,
      fingerprint: createHash("sha256")
        .update(JSON.stringify([description, inputSchema, "url" in server.address && server.address.url]))
        .digest("hex"),
      run: (input, call) =>
        callMcpTool({ server, clients: this.#clients, closed: this.#closed.signal }, tool, input, call),
    };
    return tool;
  }
}
