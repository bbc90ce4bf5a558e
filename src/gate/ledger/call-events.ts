import type { CallResult } from "../../db/tables/calls.ts";
import type { EventBody, ToolOutcome, ToolUse } from "../../sessions/log/events.ts";

interface Named {
  id: string;
  server: string;
  tool: string;
  input: Record<string, unknown>;
  subagent: string | null;
}

export function useEvent(
  { id: call_id, server, tool, input, subagent }: Named,
  evaluated_permission: "allow" | "ask" | "deny",
  waits: Pick<ToolUse, "connect" | "roles" | "people" | "background"> = {},
): EventBody {
  const use = { call_id, name: tool, input, evaluated_permission, ...(subagent && { subagent }), ...waits };
  return server === "builtin"
    ? { type: "agent.tool_use", ...use }
    : { type: "agent.mcp_tool_use", mcp_server_name: server, ...use };
}

export function resultEvent(
  { server }: Named,
  useEventId: string,
  { content, isError }: CallResult,
  how: Pick<ToolOutcome, "outcome" | "goes_on_as">,
): EventBody {
  const outcome = { content, is_error: isError, ...how };
  return server === "builtin"
    ? { type: "agent.tool_result", tool_use_id: useEventId, ...outcome }
    : { type: "agent.mcp_tool_result", mcp_tool_use_id: useEventId, ...outcome };
}

/** Whether a client has been told to run it. From then on only its answer or an interrupt ends it. */
export function isWithClient({ server, state }: { server: string; state: string }): boolean {
  return server === "client" && ["started", "succeeded", "failed"].includes(state);
}

/**
 * Clients run whatever `agent.custom_tool_use` they see, so it is written only once the call may run. Until then, a
 * request for approval or a denial shows as a call to the server "client".
 */
export function handOverEvents(
  call: Named & { event_id: string | null },
  id: string,
): { id?: string; body: EventBody }[] {
  const approved: CallResult = {
    content: [{ type: "text", text: `This call was approved, and goes on as ${id}.` }],
    isError: false,
  };
  return [
    ...(call.event_id ? [{ body: resultEvent(call, call.event_id, approved, { goes_on_as: id }) }] : []),
    { id, body: { type: "agent.custom_tool_use", call_id: call.id, name: call.tool, input: call.input } },
  ];
}
