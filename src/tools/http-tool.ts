import { Webhook } from "standardwebhooks";
import type { ToolCall } from "../config/define.ts";
import { describeFetchError } from "../net/guard.ts";
import { errorResult, NO_VALUE, type ToolResult, textResult, unknownResult } from "./tool.ts";

const MAX_RESPONSE_BYTES = 4 * 2 ** 20;
/** After these, the request is known not to have arrived. */
const NEVER_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

/** The headers of a POST that is signed by the Standard Webhooks scheme. */
export function signedHeaders(secret: string, id: string, body: string): Record<string, string> {
  const now = new Date();
  return {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": new Webhook(secret).sign(id, now, body),
  };
}

/** The URL is the operator's own, so it needs no address guard. It is never retried here, nor redirected. */
export async function postCall(
  url: string,
  secret: string,
  tool: string,
  input: unknown,
  { signal, ...call }: ToolCall,
): Promise<ToolResult> {
  const body = JSON.stringify({ tool, input, ...call });
  const headers = { ...signedHeaders(secret, call.id, body), "idempotency-key": call.id };
  try {
    const answer = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
    const parts: Uint8Array[] = [];
    let size = 0;
    for await (const part of answer.body ?? []) {
      parts.push(part);
      size += part.length;
      if (size > MAX_RESPONSE_BYTES) break;
    }
    const text = new TextDecoder().decode(Buffer.concat(parts));
    if (answer.ok) return textResult(text || NO_VALUE);
    // A proxy in between gives these when it has lost touch with the tool.
    if (answer.status === 502 || answer.status === 504)
      return unknownResult(`The tool ${tool} answered ${answer.status}.`);
    return errorResult(`The tool ${tool} answered ${answer.status}: ${text}`);
  } catch (error) {
    const code = ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code ?? "";
    if (NEVER_SENT.includes(code))
      return errorResult(`The tool ${tool} could not be reached (${code}), and did not run.`);
    return unknownResult(`The call to the tool ${tool} broke off: ${describeFetchError(error)}.`);
  }
}
