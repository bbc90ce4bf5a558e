import type { IncomingHttpHeaders } from "node:http";
import type { Step } from "../db/tables/calls.ts";
import { streamOf } from "./step-stream.ts";

/** What the model proxy sends back to an agent's process. */
export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

export function errorAnswer(status: number, message: string): Answer {
  const type = status === 413 ? "request_too_large" : status < 500 ? "invalid_request_error" : "api_error";
  const headers = { "content-type": "application/json", "x-should-retry": String(status >= 500) };
  return { status, headers, body: JSON.stringify({ type: "error", error: { type, message } }) };
}

export const refusal = (message: string): Answer => errorAnswer(400, message);

/** A step from the journal, as the provider would have sent it. */
export function replayAnswer({ inexact: _, ...step }: Step, stream: boolean): Answer {
  const frames = streamOf(step).map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  const headers = { "content-type": stream ? "text/event-stream" : "application/json" };
  return { status: 200, headers, body: stream ? frames.join("") : JSON.stringify(step) };
}
