import { randomUUID } from "node:crypto";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { loopbackServer } from "./loopback.ts";

/**
 * A server on the MCP SDK, whose tools answer with their name and input. It speaks Streamable HTTP, or with `endpoint`
 * only HTTP+SSE. A test can change `state` while it runs: `intercept` answers a request in its place by returning true,
 * and `onCall` is awaited by each call that reaches a tool. A string that it gives is the answer.
 */
export async function sdkServer(tools, { endpoint = "" } = {}) {
  const state = { tools, intercept: (_request, _response) => false, onCall: (_params): unknown => undefined };
  const sessions = new Map();
  const serve = (transport) => {
    const server = new Server({ name: "stand-in", version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: state.tools }));
    server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
      const said = await state.onCall(params);
      const text = typeof said === "string" ? said : `${params.name} ${JSON.stringify(params.arguments)}`;
      return { content: [{ type: "text", text }] };
    });
    return server.connect(transport);
  };
  const http = await loopbackServer(async (request, response, incoming) => {
    if (state.intercept(request, response)) return;
    const body = request.body ? JSON.parse(request.body) : undefined;
    if (endpoint) {
      if (request.method === "GET") {
        const transport = new SSEServerTransport(endpoint, response);
        sessions.set(transport.sessionId, transport);
        return serve(transport);
      }
      const session = sessions.get(new URL(request.url, http.url).searchParams.get("sessionId"));
      return session ? session.handlePostMessage(incoming, response, body) : response.writeHead(405).end();
    }
    const id = request.headers["mcp-session-id"];
    if (id) return sessions.get(id)?.handleRequest(incoming, response, body) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => void sessions.set(made, transport),
      onsessionclosed: (ended) => void sessions.delete(ended),
    });
    await serve(transport);
    await transport.handleRequest(incoming, response, body);
  });
  return { ...http, state, sessions };
}
