import { type McpServer, urlOf } from "./mcp-server.ts";
import { acceptAny, errorResult, type Tool, textResult } from "./tool.ts";

export const CONNECT_TOOL = "connect_user_account";

/**
 * Stands for a server that lists no tools without the user's credential, so that the model has a call which can wait for it.
 * `refusal`: the server has turned down the one that they gave.
 */
export function connectTool(server: McpServer, refusal?: string): Tool {
  return {
    server: server.name,
    name: CONNECT_TOOL,
    description: `Asks the user to connect their account at ${server.name}. Call it when you need ${server.name}, to get its tools.`,
    inputSchema: { type: "object", properties: {} },
    effect: "none",
    timeoutMs: server.timeoutMs,
    url: urlOf(server),
    fingerprint: "",
    parse: acceptAny,
    run: async () =>
      refusal
        ? errorResult(`${refusal} Tell the user to replace their credential.`)
        : textResult("The user has connected it. If you do not have its tools yet, they come with the next message."),
  };
}
