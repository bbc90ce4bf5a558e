import type { IncomingHttpHeaders } from "node:http";
import { type Dispatcher, request } from "undici";
import type { Step } from "../db/tables/calls.ts";
import { AddressRefused } from "../net/guard.ts";
import { type Answer, errorAnswer } from "./answer.ts";
import type { SplitBody } from "./conversation/messages.ts";
import { isBilling, type ProviderFailure, readFailure, Unsent, withoutSecrets } from "./failure.ts";
import { errorBody } from "./providers/error-shapes.ts";
import type { Provider, Written } from "./providers/provider.ts";
import { readResponse } from "./read-response.ts";
import { readWholeStep, StepReader, type StreamEvent } from "./step-stream.ts";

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
const RETURNED = /^(request-id|retry-after(-ms)?|x-should-retry)$/;

/** Writes a request as its provider takes it, or gives the outcome of one that cannot be sent. */
export function prepare(
  provider: Provider,
  { path, headers }: { path: string; headers: IncomingHttpHeaders },
  body: SplitBody,
): Written | Outcome {
  const written = provider.write({ path, headers: pick(headers, FORWARDED), body });
  return "url" in written ? written : unsent(written);
}

/** The outcome of a request that Tenantry itself has stopped. */
export function unsent(failure: ProviderFailure): Outcome {
  return { answer: errorAnswer(failure.status === 401 ? 403 : (failure.status ?? 502), failure.message), failure };
}

/**
 * Sends a request to the provider under the real key. Never rejects. `onEvent` follows the response as it streams, but the
 * sender gets it whole or not at all: the CLI would keep half of one, which is in no journal and was shown to no client.
 * Only `signal` abandons a request. If a sender could, by hanging up, its output would go unmetered.
 */
export async function forward(
  provider: Provider,
  written: Written,
  signal: AbortSignal,
  onEvent: (event: StreamEvent) => void = () => {},
): Promise<Outcome> {
  const reader = new StepReader();
  const secrets: string[] = [];
  const send = async (mayRenew: boolean): Promise<Dispatcher.ResponseData> => {
    const authorized = await provider.authorize(written, signal);
    secrets.push(...authorized.secrets);
    const got = await request(written.url, {
      method: "POST",
      headers: { ...written.headers, "content-type": "application/json", ...authorized.headers },
      body: written.body,
      signal,
      dispatcher: provider.dispatcher,
      headersTimeout: SILENCE_MS,
      bodyTimeout: SILENCE_MS,
    });
    // A token can be revoked, or lapse sooner than it said. Only the refusal of a new one is final.
    if (!mayRenew || !authorized.forget || (got.statusCode !== 401 && got.statusCode !== 403)) return got;
    authorized.forget();
    await got.body.dump();
    return send(false);
  };
  const partial = (): Partial<Outcome> => ({ response: reader.step, uncountedBytes: reader.uncountedBytes });

  try {
    const got = await send(true);
    const { statusCode: status } = got;
    const { text, streams, error } = await readResponse(got, reader, onEvent);
    const headers = {
      ...pick(got.headers, RETURNED),
      "content-type": streams ? "text/event-stream" : "application/json",
    };
    const response = status === 200 && error === undefined && (streams ? reader.step : readWholeStep(text));
    // Bedrock answers a path that it does not know with 200 and other JSON.
    if (response && ("content" in response || "input_tokens" in response))
      return { answer: { status, headers, body: text }, response };

    const { failure, reason } = readFailure(
      error ?? text,
      provider,
      secrets,
      streams ? undefined : { status, headers: got.headers },
    );
    const { status: meant = 500 } = failure;
    // Unless told not to, the CLI retries a refused key for minutes (see test/provider-faults.test.ts).
    const final = meant < 400 || meant === 401 || meant === 403 || isBilling(failure);
    const body = provider.dialect.name ? errorBody(meant, reason) : withoutSecrets(error ?? text, secrets);
    const answer = final
      ? errorAnswer(403, failure.message)
      : { status: meant, headers: streams ? { "content-type": "application/json" } : headers, body };
    return { answer, ...partial(), failure };
  } catch (error) {
    if (error instanceof Unsent) return unsent(error.failure);
    const { message, code } = error as NodeJS.ErrnoException;
    if (error instanceof AddressRefused)
      return unsent({ status: 403, message: `${message} Check ${provider.nameOf("url")}.` });
    const failure = {
      message: withoutSecrets(`The request to the model provider failed: ${message || code}.`, secrets),
    };
    return { ...unsent(failure), ...partial() };
  }
}

function pick(headers: IncomingHttpHeaders, names: RegExp): Record<string, string> {
  const picked = Object.entries(headers).filter(([name, value]) => names.test(name) && value !== undefined);
  return Object.fromEntries(picked.map(([name, value]) => [name, String(value)]));
}
