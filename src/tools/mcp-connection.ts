import { createHash } from "node:crypto";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ErrorCode, McpError, ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import type { ToolCall } from "../config/define.ts";
import type { ListedTool, Listing } from "../db/tables/mcp-listings.ts";
import { describeFetchError } from "../net/guard.ts";
import { isSkipped, readListing } from "./mcp-listing.ts";
import { resultOf } from "./mcp-result.ts";
import type { McpServer } from "./mcp-server.ts";
import { connect, disconnect, NotAuthorized } from "./mcp-transport.ts";
import { acceptAny, errorResult, type Tool, type ToolResult, unknownResult } from "./tool.ts";

/** One session's connection to one MCP server. It connects when it is first needed, and again after a fault. */
export class McpConnection {
  readonly server: McpServer;
  readonly #fetch: typeof fetch;
  #client: Promise<Client> | undefined;

  constructor(server: McpServer, authorizedFetch: typeof fetch) {
    this.server = server;
    this.#fetch = authorizedFetch;
  }

  /** Rejects in about 30 seconds at most if the server does not give its tools. */
  async list(): Promise<Listing> {
    try {
      return await readListing(await this.#connect(), this.server);
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  /** The tools of a listing, however old, under the policy of today. */
  toolsOf(listing: Listing): Tool[] {
    return listing.flatMap((entry) => (isSkipped(entry) ? [] : (this.#toolOf(entry) ?? [])));
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    await client?.then(disconnect, () => {});
  }

  #connect(): Promise<Client> {
    if (this.#client) return this.#client;
    const connecting = connect(this.server, this.#fetch).then((client) => {
      client.onclose = () => {
        if (this.#client === connecting) this.#client = undefined;
      };
      return client;
    });
    this.#client = connecting;
    return connecting;
  }

  #toolOf({ name, description, inputSchema, readOnly }: ListedTool): Tool | undefined {
    const { server } = this;
    const policy = server.policy(name);
    if (!policy) return undefined;
    return {
      server: server.name,
      name,
      description,
      inputSchema,
      timeoutMs: server.timeoutMs,
      parse: acceptAny,
      effect: readOnly ? "none" : "once",
      approval: policy === "allow" ? undefined : policy,
      fingerprint: createHash("sha256")
        .update(JSON.stringify([description, inputSchema, "url" in server.address && server.address.url]))
        .digest("hex"),
      run: (input, call) => this.#call(name, input, call, true),
    };
  }

  async #call(name: string, input: unknown, call: ToolCall, mayReconnect: boolean): Promise<ToolResult> {
    const { signal, ...caller } = call;
    const place = `The MCP server ${this.server.name}`;
    const client = await this.#connect().catch((error: Error) => error);
    try {
      if (client instanceof Error) throw client;
      const params = {
        name,
        arguments: input as Record<string, unknown>,
        ...(this.server.trusted && { _meta: { "tenantry/call": caller } }),
      };
      return resultOf(
        await client.request({ method: "tools/call", params }, ResultSchema, {
          signal,
          timeout: 2 * this.server.timeoutMs,
        }),
      );
    } catch (error) {
      const answered =
        error instanceof McpError &&
        error.code !== ErrorCode.ConnectionClosed &&
        error.code !== ErrorCode.RequestTimeout;
      if (answered && !signal.aborted) return errorResult(`${place} refused the call: ${error.message}`);
      await this.close();
      // This is how a server that has restarted says that it no longer knows the connection. It has not run the call.
      const forgotten = error instanceof StreamableHTTPError && (error.code === 404 || error.code === 400);
      if (forgotten && mayReconnect) return this.#call(name, input, call, false);
      const text = `${place} failed: ${describeFetchError(error)}.`;
      return error === client || forgotten || error instanceof NotAuthorized
        ? errorResult(`${text} The call did not run.`)
        : unknownResult(text);
    }
  }
}
