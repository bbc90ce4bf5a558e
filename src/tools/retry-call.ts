import { setTimeout as sleep } from "node:timers/promises";
import { isOutage } from "../db/outage.ts";
import type { Tool, ToolResult } from "./tool.ts";

const RETRY_MS = 30_000;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 4000;

/** The statuses with which a server, or a proxy before it, says "not now". */
export const NOT_NOW = [429, 502, 503, 504];
/** After these, the request is known not to have arrived. */
const NEVER_SENT = ["ECONNREFUSED", "EHOSTUNREACH", "ENETUNREACH", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];
const BROKEN_OFF = ["ECONNRESET", "EPIPE", "ETIMEDOUT", "UND_ERR_SOCKET"];

/** An attempt that got no verdict from the tool. */
export interface Fault {
  /** What the model is told if this is where it ends. */
  result: ToolResult;
  mayHaveRun: boolean;
  /** Whether waiting may cure it. */
  transient: boolean;
}

/**
 * Tries a remote call again through a short outage. One that may have run is repeated only if its effect allows that.
 * No attempt starts in the second half of the time limit, where it would likely be cut off with an unknown outcome.
 */
export async function retryCall(
  { effect, timeoutMs }: Pick<Tool, "effect" | "timeoutMs">,
  signal: AbortSignal,
  attempt: () => Promise<ToolResult | Fault>,
): Promise<ToolResult> {
  const deadline = performance.now() + Math.min(RETRY_MS, timeoutMs / 2);
  let worst: Fault | undefined;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    const fault = await attempt();
    if (!("result" in fault)) return fault.isError && worst?.result.cutOff ? { ...fault, doubtful: true } : fault;
    // That the last attempt did not run says nothing of an earlier one.
    if (!worst || doubtOf(fault) >= doubtOf(worst)) worst = fault;
    const mayRepeat = fault.transient && (!fault.mayHaveRun || effect !== "once");
    if (!mayRepeat || performance.now() + pauseMs > deadline) return worst.result;
    // Sessions that met the same outage should not all come back at once.
    await sleep(pauseMs * (1 - Math.random() / 4), undefined, { signal }).catch(() => {});
    if (signal.aborted) return worst.result;
  }
}

const doubtOf = ({ result, mayHaveRun }: Fault): number => (result.cutOff ? 2 : Number(mayHaveRun));

/** An unreachable network can also be found on an open connection, after the request has gone. */
export function wasNeverSent(error: unknown): boolean {
  const { code = "", syscall = "" } = causeOf(error);
  return NEVER_SENT.includes(code) && !["read", "write"].includes(syscall);
}

/** Whether `fetch` failed for want of a connection, unlike for a bad certificate or a refused address. */
export function isNetworkFault(error: unknown): boolean {
  return [...NEVER_SENT, ...BROKEN_OFF].includes(causeOf(error).code ?? "");
}

/** Whether a token that could not be had may be had a moment later. */
export function isPassing(error: unknown): boolean {
  return isOutage(error) || isNetworkFault(error) || NOT_NOW.includes((error as { status: number }).status);
}

export function causeOf(error: unknown): Partial<NodeJS.ErrnoException> {
  return (error instanceof Error && error.cause) || {};
}
