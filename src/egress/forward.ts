import type { IncomingHttpHeaders } from "node:http";
import { createParser } from "eventsource-parser";
import { type Dispatcher, request } from "undici";
import type { Step } from "../db/tables/calls.ts";
import { type Answer, errorAnswer } from "./answer.ts";
import { isBilling, type Provider, type ProviderFailure, readFailure, withoutSecrets } from "./failure.ts";
import { readWholeStep, StepReader, type StreamEvent } from "./step-stream.ts";

export interface Outgoing {
  path: string;
  headers: IncomingHttpHeaders;
  body: string | Buffer;
}

export interface Outcome {
  /** For the sender. */
  answer: Answer;
  /** Without a failure, the whole response. With one, whatever had arrived. */
  response?: Step | undefined;
  /** With a failure, the output that had arrived and that the response's `usage` does not count. */
  uncountedBytes?: number;
  failure?: ProviderFailure;
}

const SILENCE_MS = 10 * 60_000;
const FORWARDED = /^(anthropic-(beta|version)|user-agent|x-app|x-claude-code-request-class)$/;
const RETURNED = /^(content-type|request-id|retry-after(-ms)?|x-should-retry)$/;

/**
 * Sends a request to the provider under the real key. Never rejects. `onEvent` follows the response as it streams, but the
 * sender gets it whole or not at all: the CLI would keep half of one, which is in no journal and was shown to no client.
 * Only `signal` abandons a request. If a sender could, by hanging up, its output would go unmetered.
 */
export async function forward(
  provider: Provider,
  { path, headers, body }: Outgoing,
  signal: AbortSignal,
  onEvent: (event: StreamEvent) => void = () => {},
): Promise<Outcome> {
  const reader = new StepReader();
  try {
    const got = await request(provider.url + path, {
      method: "POST",
      headers: { ...pick(headers, FORWARDED), "content-type": "application/json", "x-api-key": provider.key },
      body,
      signal,
      headersTimeout: SILENCE_MS,
      bodyTimeout: SILENCE_MS,
    });
    const head = { status: got.statusCode, headers: pick(got.headers, RETURNED) };
    const streams = head.status === 200 && String(head.headers["content-type"]).startsWith("text/event-stream");
    const { text, error } = streams ? await readStream(got, reader, onEvent) : { text: await got.body.text() };
    if (head.status === 200 && error === undefined)
      return { answer: { ...head, body: text }, response: streams ? reader.step : readWholeStep(text) };

    const told = withoutSecrets(error ?? text, provider);
    const failure = readFailure(told, provider, streams ? undefined : head);
    // Unless told not to, the CLI retries a refused key for minutes (see test/provider-faults.test.ts).
    const final = failure.status === 401 || failure.status === 403 || isBilling(failure);
    const passed = streams ? { "content-type": "application/json" } : head.headers;
    const answer = final
      ? errorAnswer(403, failure.message)
      : { status: failure.status ?? 500, headers: passed, body: told };
    return { answer, response: reader.step, uncountedBytes: reader.uncountedBytes, failure };
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    const failure = {
      message: withoutSecrets(`The request to the model provider failed: ${message || code}.`, provider),
    };
    return {
      answer: errorAnswer(502, failure.message),
      response: reader.step,
      uncountedBytes: reader.uncountedBytes,
      failure,
    };
  }
}

/** Gives the stream's text, and the data of its error event if it has one. Throws if it breaks off. */
async function readStream(
  { body }: Dispatcher.ResponseData,
  reader: StepReader,
  onEvent: (event: StreamEvent) => void,
): Promise<{ text: string; error?: string | undefined }> {
  let text = "";
  let error: string | undefined;
  const parser = createParser({
    onEvent({ data }) {
      const event: StreamEvent = JSON.parse(data);
      reader.add(event);
      onEvent(event);
      if (event.error) error = data;
    },
  });
  const decoder = new TextDecoder();
  try {
    for await (const chunk of body) {
      const piece = decoder.decode(chunk, { stream: true });
      text += piece;
      parser.feed(piece);
      if (error) return { text, error };
    }
  } catch (cause) {
    if (!reader.complete) throw cause;
  }
  if (!reader.complete) throw new Error("its response ended early");
  return { text };
}

function pick(headers: IncomingHttpHeaders, names: RegExp): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => names.test(name)));
}
