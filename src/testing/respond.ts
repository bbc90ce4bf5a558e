import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { type Answer, type DetailedReply, randomId } from "./reply.ts";

const errorTypes: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

export function sendJson(
  response: ServerResponse,
  body: object,
  status = 200,
  headers: Record<string, string> = {},
): void {
  response.writeHead(status, { "content-type": "application/json", "request-id": randomId("req"), ...headers });
  response.end(JSON.stringify(body));
}

export function sendError(response: ServerResponse, error: NonNullable<DetailedReply["error"]>): void {
  const { status, type = errorTypes[status] ?? "api_error", message = `Scripted error ${status}.`, headers } = error;
  sendJson(response, { type: "error", error: { type, message } }, status, headers);
}

export function sendWhole(response: ServerResponse, answer: Answer, { cut, streamError }: DetailedReply): void {
  const content = answer.parts.map((part) => part.whole);
  const message = {
    ...emptyMessage(answer),
    content,
    stop_reason: answer.stopReason,
    stop_details: answer.stopDetails,
  };
  if (streamError) sendError(response, { status: 500, ...streamError });
  else if (cut) {
    response.writeHead(200, { "content-type": "application/json" });
    response.write(JSON.stringify(message).slice(0, -1), () => response.destroy());
  } else sendJson(response, message);
}

export async function sendStream(
  response: ServerResponse,
  answer: Answer,
  { chunkDelayMs, cut, streamError }: DetailedReply,
  signal: AbortSignal,
): Promise<void> {
  const send = (type: string, fields: object = {}): void => {
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  };
  response.writeHead(200, { "content-type": "text/event-stream", "request-id": randomId("req") });
  send("message_start", { message: { ...emptyMessage(answer), usage: { ...answer.usage, output_tokens: 1 } } });
  for (const [index, part] of answer.parts.entries()) {
    send("content_block_start", { index, content_block: part.start });
    for (const delta of part.deltas) {
      if (chunkDelayMs && !part.free) await sleep(chunkDelayMs, undefined, { signal });
      send("content_block_delta", { index, delta });
    }
    if (!streamError || part !== answer.parts.at(-1)) send("content_block_stop", { index });
  }
  if (streamError) {
    send("error", { error: { message: "Scripted error.", ...streamError } });
    return void response.end();
  }
  if (cut) {
    // The callback runs once everything before it has left, so only the end of the message is lost.
    response.write("\n", () => response.destroy());
    return;
  }
  const delta = { stop_reason: answer.stopReason, stop_sequence: null, stop_details: answer.stopDetails };
  send("message_delta", { delta, usage: answer.usage });
  send("message_stop");
  response.end();
}

function emptyMessage({ id, model, usage, transformations: input_transformations }: Answer): object {
  const open = { content: [], stop_reason: null, stop_sequence: null };
  return { id, type: "message", role: "assistant", model, ...open, usage, input_transformations };
}
