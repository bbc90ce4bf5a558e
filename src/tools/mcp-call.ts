import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import type { ToolCall } from "../config/define.ts";
import type { McpClients } from "./mcp-clients.ts";
import { faultOf, isAnswer, isForgotten, isTransient } from "./mcp-fault.ts";
import { resultOf } from "./mcp-result.ts";
import type { McpServer } from "./mcp-server.ts";
import { within } from "./mcp-transport.ts";
import { type Fault, retryCall } from "./retry-call.ts";
import { errorResult, type Tool, type ToolResult } from "./tool.ts";

const PING_MS = 2000;
/** The wait for a connection ends just before the time limit does, after which the outcome would count as unknown. */
const SHARE_TO_CONNECT = 0.9;

export interface CallRoute {
  server: McpServer;
  clients: McpClients;
  /** Aborted when the session lets go of the server, so that no retry connects again. */
  closed: AbortSignal;
}

/** Makes one call of an MCP tool, through a short outage. Its failure ends no other call. */
export function callMcpTool(
  { server, clients, closed }: CallRoute,
  tool: Pick<Tool, "name" | "effect" | "timeoutMs" | "approval">,
  input: unknown,
  { signal, credential: _, ...caller }: ToolCall,
): Promise<ToolResult> {
  const stopped = AbortSignal.any([signal, closed]);
  const sendBy = performance.now() + SHARE_TO_CONNECT * tool.timeoutMs;
  const params = {
    name: tool.name,
    arguments: input as Record<string, unknown>,
    ...(server.trusted && { _meta: { "tenantry/call": caller } }),
  };
  const ready = async (connecting: Promise<Client>): Promise<Client> => {
    const client = await connecting;
    if (tool.approval && tool.effect === "once") await ping(client);
    return client;
  };

  const attempt = async (mayReconnect: boolean): Promise<ToolResult | Fault> => {
    let sent = false;
    try {
      return await clients.use(async (connecting) => {
        const client = await within(sendBy - performance.now(), ready(connecting), stopped);
        sent = true;
        const options = { signal, timeout: 2 * tool.timeoutMs };
        return client.request({ method: "tools/call", params }, ResultSchema, options).then(resultOf, (error) => {
          if (!isAnswer(error) || signal.aborted) throw error;
          return errorResult(`The MCP server ${server.name} refused the call: ${error.message}`);
        });
      });
    } catch (error) {
      return isForgotten(error) && mayReconnect && !stopped.aborted
        ? attempt(false)
        : faultOf(server.name, error, sent);
    }
  };
  return retryCall(tool, stopped, () => attempt(true));
}

/**
 * The server may have gone down while the call waited for its approval. Were the call itself to find that out, it could
 * not be repeated. A server that refuses or ignores pings still gets the call.
 */
async function ping(client: Client): Promise<void> {
  await client.request({ method: "ping" }, ResultSchema, { timeout: PING_MS }).catch((error: unknown) => {
    if (isTransient(error) || !client.transport) throw error;
  });
}
