import type { McpServerConfig } from "@anthropic-ai/claude-agent-sdk";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { CallToolRequestSchema, type CallToolResult, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import type { CallResult } from "../db/tables/calls.ts";
import { servedName } from "../tools/served-name.ts";
import { showSchema } from "../tools/shown-schema.ts";
import { MAX_RESULT_CHARS, type Tool } from "../tools/tool.ts";
import type { Host } from "./host.ts";

/** Each server would otherwise spend milliseconds making its own. */
const jsonSchemaValidator = new AjvJsonSchemaValidator();

/** In-process MCP servers for one process. A server shared by two leaves the second without tools (see test/isolation.test.ts). */
export function toolServers(tools: readonly Tool[], run: Host["run"]): Record<string, McpServerConfig> {
  const names = new Set(tools.map(({ server }) => server));
  return Object.fromEntries(
    [...names].map((name) => {
      const own = tools.filter(({ server }) => server === name);
      return [name, { type: "sdk", name, instance: toolServer(name, own, run) }];
    }),
  );
}

function toolServer(name: string, tools: readonly Tool[], run: Host["run"]): McpServer {
  // The low-level handlers take plain JSON Schema, and leave checking the input to us.
  const instance = new McpServer({ name, version: "1" }, { capabilities: { tools: {} }, jsonSchemaValidator });
  instance.server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: tools.map((tool) => ({
      name: servedName(tool),
      // The stand-in for a name in another script says nothing of its meaning.
      description: /[^ -~]/.test(tool.name) ? `${tool.name}: ${tool.description}` : tool.description,
      inputSchema: showSchema(tool.inputSchema).schema,
      // The CLI runs read-only calls side by side, and all others one at a time.
      annotations: { readOnlyHint: tool.effect === "none" || tool.server === "client" },
      // Without this, a long result becomes a path to a file that the model cannot read (see test/tools.test.ts).
      _meta: { "anthropic/maxResultSizeChars": 2 * MAX_RESULT_CHARS },
    })),
  }));
  instance.server.setRequestHandler(CallToolRequestSchema, async ({ params }) =>
    toMcp(await run(String(params._meta?.["claudecode/toolUseId"]))),
  );
  return instance;
}

function toMcp({ content, isError }: CallResult): CallToolResult {
  return {
    isError,
    content: content.map((block) => {
      if (block.type === "document") return { type: "text", text: "[A document is left out here.]" };
      return block.type === "text"
        ? block
        : { type: "image", data: block.source.data, mimeType: block.source.media_type };
    }),
  };
}
