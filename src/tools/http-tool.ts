import { Webhook } from "standardwebhooks";
import type { ToolCall } from "../config/define.ts";
import { describeFetchError } from "../net/guard.ts";
import { causeOf, type Fault, isNetworkFault, isPassing, NOT_NOW, wasNeverSent } from "./retry-call.ts";
import { type Bearer, errorResult, NO_VALUE, type ToolResult, textResult, unknownResult } from "./tool.ts";

const MAX_RESPONSE_BYTES = 4 * 2 ** 20;

/** The headers of a POST that is signed by the Standard Webhooks scheme. Its receiver needs any one of the secrets. */
export function signedHeaders(secret: string | string[], id: string, body: string): Record<string, string> {
  const now = new Date();
  return {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": [secret]
      .flat()
      .map((each) => new Webhook(each).sign(id, now, body))
      .join(" "),
  };
}

/** One attempt at a call. The URL is the operator's own, so it needs no address guard. It is never redirected. */
export async function postCall(
  url: string,
  secret: string | string[],
  tool: string,
  input: unknown,
  { signal, credential: _, show: __, ...call }: ToolCall,
  bearer: Bearer,
): Promise<ToolResult | Fault> {
  const body = JSON.stringify({ tool, input, ...call });
  const token = await bearer(url).catch((error: unknown) => ({ error }));
  if (typeof token === "object") {
    const result = errorResult(
      `The tool ${tool} did not run: its token could not be refreshed, as ${describeFetchError(token.error)}.`,
    );
    return { result, mayHaveRun: false, transient: isPassing(token.error) };
  }
  const headers = {
    ...signedHeaders(secret, call.id, body),
    "idempotency-key": call.id,
    ...(token && { authorization: `Bearer ${token}` }),
  };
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
    const said = `The tool ${tool} answered ${answer.status}`;
    // A proxy in between gives these when it has lost touch with the tool.
    const result = [502, 504].includes(answer.status) ? unknownResult(`${said}.`) : errorResult(`${said}: ${text}`);
    const next = answer.status === 401 && token ? await bearer(url, token).catch(() => undefined) : undefined;
    const renewed = next !== undefined && next !== token;
    // The tool's own code may give any status, after it has had some of its effect.
    return renewed || NOT_NOW.includes(answer.status) ? { result, mayHaveRun: true, transient: true } : result;
  } catch (error) {
    const mayHaveRun = !wasNeverSent(error);
    const result = mayHaveRun
      ? unknownResult(`The call to the tool ${tool} broke off: ${describeFetchError(error)}.`)
      : errorResult(`The tool ${tool} could not be reached (${causeOf(error).code}), and did not run.`);
    return { result, mayHaveRun, transient: isNetworkFault(error) };
  }
}
