import { createHash } from "node:crypto";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  ErrorCode,
  ListToolsResultSchema,
  McpError,
  type Tool as McpTool,
} from "@modelcontextprotocol/sdk/types.js";
import type { ToolCall } from "../config/define.ts";
import { describeFetchError } from "../net/guard.ts";
import type { McpServer } from "./mcp-server.ts";
import { acceptAny, errorResult, NO_VALUE, type Tool, type ToolResult, unknownResult } from "./tool.ts";

const CONNECT_MS = 15_000;
const MAX_TOOLS = 256;
const IMAGES = /^image\/(jpeg|png|gif|webp)$/;

/** The server turned the credential down, or there is none to be had. */
export class NotAuthorized extends Error {}

/** One session's connection to one MCP server. It connects when it is first needed, and again after a fault. */
export class McpConnection {
  readonly server: McpServer;
  readonly #fetch: typeof fetch;
  #client: Promise<Client> | undefined;

  constructor(server: McpServer, authorizedFetch: typeof fetch) {
    this.server = server;
    this.#fetch = authorizedFetch;
  }

  /** The tools that the agent is to have. Rejects within 30 seconds if the server does not give them. */
  async listTools(): Promise<Tool[]> {
    try {
      const client = await this.#connect();
      const [listed, signal] = [[] as McpTool[], AbortSignal.timeout(CONNECT_MS)];
      let cursor: string | undefined;
      do {
        // Unlike `listTools`, this compiles none of the server's schemas.
        const page = await client.request({ method: "tools/list", params: { cursor } }, ListToolsResultSchema, {
          signal,
        });
        listed.push(...page.tools.filter(({ name }) => /^[!-~]{1,128}$/.test(name) && this.server.policy(name)));
        cursor = page.nextCursor;
      } while (cursor && listed.length <= MAX_TOOLS);
      if (listed.length > MAX_TOOLS) throw new Error(`it offers over ${MAX_TOOLS} tools; choose among them`);
      return [...new Map(listed.map((tool) => [tool.name, this.#toolOf(tool)])).values()];
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    await client?.then((connected) => connected.close()).catch(() => {});
  }

  #connect(): Promise<Client> {
    this.#client ??= (async () => {
      const { address } = this.server;
      const transport =
        "url" in address
          ? new StreamableHTTPClientTransport(new URL(address.url), {
              fetch: this.#fetch,
              requestInit: { headers: address.headers },
            })
          : new StdioClientTransport({ ...address, stderr: "ignore" });
      const client = new Client({ name: "tenantry", version: "1" });
      const timer = setTimeout(() => void client.close(), CONNECT_MS);
      await client.connect(transport).finally(() => clearTimeout(timer));
      return client;
    })();
    return this.#client;
  }

  #toolOf({ name, description = "", inputSchema, annotations }: McpTool): Tool {
    const { server } = this;
    const policy = server.policy(name);
    return {
      server: server.name,
      name,
      description,
      inputSchema,
      timeoutMs: server.timeoutMs,
      parse: acceptAny,
      effect: annotations?.readOnlyHint ? "none" : "once",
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
        await client.request({ method: "tools/call", params }, CallToolResultSchema, {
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

function resultOf({ content, structuredContent, isError = false }: CallToolResult): ToolResult {
  const blocks = content.map((block): ToolResult["content"][number] => {
    if (block.type === "text") return { type: "text", text: block.text };
    if (block.type === "image" && IMAGES.test(block.mimeType))
      return { type: "image", data: block.data, mimeType: block.mimeType };
    if (block.type === "resource" && "text" in block.resource) return { type: "text", text: block.resource.text };
    return {
      type: "text",
      text:
        block.type === "resource_link"
          ? `${block.name}: ${block.uri}`
          : `[The tool gave ${block.type} data, which cannot be shown.]`,
    };
  });
  return {
    isError,
    content:
      blocks.length > 0
        ? blocks
        : [{ type: "text", text: structuredContent ? JSON.stringify(structuredContent) : NO_VALUE }],
  };
}
