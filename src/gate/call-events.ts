import type { CallResult } from "../db/tables/calls.ts";
import type { EventBody } from "../sessions/events.ts";

interface Named {
  server: string;
  tool: string;
  input: Record<string, unknown>;
  subagent: string | null;
}

export function useEvent(
  { server, tool, input, subagent }: Named,
  evaluated_permission: "allow" | "ask" | "deny",
): EventBody {
  const use = { name: tool, input, evaluated_permission, ...(subagent && { subagent }) };
  return server === "builtin"
    ? { type: "agent.tool_use", ...use }
    : { type: "agent.mcp_tool_use", mcp_server_name: server, ...use };
}

export function resultEvent({ server }: Named, useEventId: string, { content, isError }: CallResult): EventBody {
  const outcome = { content, is_error: isError };
  return server === "builtin"
    ? { type: "agent.tool_result", tool_use_id: useEventId, ...outcome }
    : { type: "agent.mcp_tool_result", mcp_tool_use_id: useEventId, ...outcome };
}
