import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { createParser } from "eventsource-parser";
import { type Dispatcher, request } from "undici";
import type { Step } from "../db/tables/calls.ts";
import { StepReader, type StreamEvent } from "./step-stream.ts";

export interface Provider {
  url: string;
  key: string;
  /** Where the key came from, for the message when it is refused. */
  keyName: string;
}

export interface ProviderFailure {
  /** Undefined when no status was received. */
  status?: number;
  message: string;
}

/** Follows one forwarded request. */
export interface Exchange {
  provider: Provider;
  /** Abandons the request. */
  signal: AbortSignal;
  event(event: StreamEvent): void;
  /** Called exactly once. Without a failure, `step` is the whole response; with one, whatever had arrived. */
  end(step: Step | undefined, failure?: ProviderFailure): void;
}

const SILENCE_MS = 10 * 60_000;
const FORWARDED = /^(anthropic-(beta|version)|user-agent|x-app|x-claude-code-request-class)$/;
const RETURNED = /^(content-type|request-id|retry-after(-ms)?|x-should-retry)$/;

/** Sends a request to the provider under the real key, and passes each piece of the answer on as it arrives. */
export async function forward(
  exchange: Exchange,
  { path, headers, body }: { path: string; headers: IncomingHttpHeaders; body: string },
  response: ServerResponse,
): Promise<void> {
  const { provider } = exchange;
  // Only the signal abandons a request. If a sender could, by hanging up, it would get output that was never metered.
  const { signal } = exchange;
  const reader = new StepReader();
  let ended = false;
  const end: Exchange["end"] = (step, failure) => {
    if (!ended) exchange.end(step, failure);
    ended = true;
  };
  try {
    const answer = await request(provider.url + path, {
      method: "POST",
      headers: { ...pick(headers, FORWARDED), "content-type": "application/json", "x-api-key": provider.key },
      body,
      signal,
      headersTimeout: SILENCE_MS,
      bodyTimeout: SILENCE_MS,
    });
    if (answer.statusCode !== 200) return end(undefined, await passFailure(answer, provider, response));
    if (!String(answer.headers["content-type"]).startsWith("text/event-stream")) {
      const text = await answer.body.text();
      end(JSON.parse(text));
      return void response.writeHead(200, pick(answer.headers, RETURNED)).end(text);
    }

    response.writeHead(200, pick(answer.headers, RETURNED));
    const parser = createParser({
      onEvent({ data }) {
        const event: StreamEvent = JSON.parse(data);
        reader.add(event);
        exchange.event(event);
        if (reader.complete) end(reader.step);
        if (event.error)
          end(reader.step, { message: `The model provider failed mid-response: ${event.error.message}` });
      },
    });
    const decoder = new TextDecoder();
    for await (const chunk of answer.body) {
      parser.feed(decoder.decode(chunk, { stream: true }));
      response.write(chunk);
    }
    if (!ended) throw new Error("its response ended early");
    response.end();
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    const failure = { message: `The request to the model provider failed: ${message || code}.` };
    end(reader.step, failure);
    if (response.headersSent) response.destroy();
    else sendError(response, 502, failure.message);
  }
}

async function passFailure(
  { statusCode: status, headers, body }: Dispatcher.ResponseData,
  provider: Provider,
  response: ServerResponse,
): Promise<ProviderFailure> {
  // Some gateways quote the key that they refuse.
  const text = (await body.text()).replaceAll(provider.key, "[key]");
  if (status === 401 || status === 403) {
    // Unless told not to, the CLI retries these for minutes (see test/provider-faults.test.ts).
    const message = `The model provider refused the key (${status}). Check ${provider.keyName}.`;
    sendError(response, status, message);
    return { status, message };
  }
  response.writeHead(status, pick(headers, RETURNED)).end(text);
  return { status, message: `The model provider answered ${status}: ${errorMessage(text).slice(0, 1000)}` };
}

function errorMessage(text: string): string {
  try {
    return String(JSON.parse(text).error.message);
  } catch {
    return text;
  }
}

export function sendError(response: ServerResponse, status: number, message: string): void {
  const type = status < 500 ? "invalid_request_error" : "api_error";
  response.writeHead(status, { "content-type": "application/json", "x-should-retry": String(status >= 500) });
  response.end(JSON.stringify({ type: "error", error: { type, message } }));
}

function pick(headers: IncomingHttpHeaders, names: RegExp): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => names.test(name)));
}
