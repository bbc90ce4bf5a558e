// What the failure of a request to an MCP server says about the call.
import { StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ErrorCode, McpError } from "@modelcontextprotocol/sdk/types.js";
import { AddressRefused, describeFetchError } from "../net/guard.ts";
import { NoAnswer, NotAuthorized, TokenUnavailable } from "./mcp-transport.ts";
import { type Fault, isNetworkFault, NOT_NOW, wasNeverSent } from "./retry-call.ts";
import { errorResult, unknownResult } from "./tool.ts";

/** This is how a server that has restarted says that it no longer knows the connection. */
const FORGOTTEN = [400, 404];
/** These turn a request away unread. 503 is not among them: a proxy also gives it when it loses a server in mid-call. */
const TURNED_AWAY = [...FORGOTTEN, 405, 413, 429];

export const isForgotten = (error: unknown): boolean => FORGOTTEN.includes(statusOf(error));

export const isTransient = (error: unknown): boolean =>
  NOT_NOW.includes(statusOf(error)) ||
  isNetworkFault(error) ||
  error instanceof NoAnswer ||
  error instanceof TokenUnavailable;

/** Whether it is the server's own answer to the request. */
export const isAnswer = (error: unknown): error is McpError =>
  error instanceof McpError && error.code !== ErrorCode.ConnectionClosed && error.code !== ErrorCode.RequestTimeout;

/** `sent` says whether it was the call itself that failed, and not something before it. */
export function faultOf(server: string, error: unknown, sent: boolean): Fault {
  const refused = error instanceof NotAuthorized || (error as Error).cause instanceof AddressRefused;
  const mayHaveRun = sent && !refused && !wasNeverSent(error) && !TURNED_AWAY.includes(statusOf(error));
  const text = `The MCP server ${server} failed: ${describeFetchError(error)}.`;
  return {
    result: mayHaveRun ? unknownResult(text) : errorResult(`${text} The call did not run.`),
    mayHaveRun,
    transient: isTransient(error),
  };
}

function statusOf(error: unknown): number {
  if (error instanceof StreamableHTTPError) return error.code ?? 0;
  // The HTTP+SSE transport gives the status only in words (see mcp-faults.test.ts).
  return Number(/^Error POSTing to endpoint \(HTTP (\d+)\)/.exec((error as Error).message)?.[1] ?? 0);
}
