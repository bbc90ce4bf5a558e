// Stands between the trial's server and the provider. A session's budget is checked only between requests, and one
// response can cost dollars, so the limit that the user was promised is kept here.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type Answer, refusal } from "../../egress/answer.ts";
import { BINDING_BETA } from "../../egress/conversation/draft.ts";
import { type RequestBody, split } from "../../egress/conversation/messages.ts";
import { forward, type Outcome, prepare } from "../../egress/forward.ts";
import { fit } from "../../egress/providers/dialects.ts";
import type { Provider } from "../../egress/providers/provider.ts";
import { tokensOf } from "../../egress/tokens.ts";
import { costOf, type Price } from "../../tenants/prices.ts";

const MAX_OUTPUT_TOKENS = 4096;
/** The least that the API takes. It must be under `max_tokens`. */
const THINKING_TOKENS = 1024;

/** A request that went to the provider, and what came of it. */
export interface Sent extends Omit<Outcome, "answer"> {
  body: RequestBody;
}

export interface RelayOptions {
  provider: Provider;
  price: Price;
  /** The most that it lets requests cost in all, in billionths of a dollar. */
  limit: number;
  signal: AbortSignal;
}

export interface Relay {
  url: string;
  /** What it asks of a sender, since any program on the host can reach its port. */
  key: string;
  sent: Sent[];
  /** Whether it has held back a request that could have passed the limit. */
  exhausted: boolean;
  close(): void;
}

export async function startRelay({ provider, price, limit, signal }: RelayOptions): Promise<Relay> {
  let left = limit;

  async function pass(request: IncomingMessage): Promise<Answer> {
    if (request.headers["x-api-key"] !== relay.key) return refusal("This is not the trial's request.");
    if (request.url?.includes("count_tokens")) return refusal("The trial counts no tokens.");
    const { body, headers } = fit(provider.dialect, {
      headers: request.headers,
      body: (await json(request)) as RequestBody,
    });
    const thinking =
      body.thinking?.type === "enabled" ? { ...body.thinking, budget_tokens: THINKING_TOKENS } : body.thinking;
    const bounded = { ...body, thinking, max_tokens: MAX_OUTPUT_TOKENS };
    // No token is shorter than a byte, and none is dearer than one that is cached for an hour.
    const most = {
      ...tokensOf(),
      cache_write_1h_tokens: Buffer.byteLength(JSON.stringify(bounded)),
      output_tokens: MAX_OUTPUT_TOKENS,
    };
    const held = costOf(price, most, 0);
    relay.exhausted ||= held > left;
    if (relay.exhausted || signal.aborted) return refusal("The trial is over.");
    left -= held;

    // With this beta, an account that lets a changed conversation pass still reports it. The CLI sends it to no cloud.
    const betas =
      [headers["anthropic-beta"] ?? [], provider.dialect.name ? [] : BINDING_BETA].flat().join() || undefined;
    const written = prepare(
      provider,
      { path: request.url ?? "", headers: { ...headers, "anthropic-beta": betas } },
      split(bounded),
    );
    const { answer, response, failure } = "answer" in written ? written : await forward(provider, written, signal);
    relay.sent.push({ body, response, failure });
    // Nothing says how much a response that broke off had put out, or whether one that never came was billed.
    const used = { ...tokensOf(response?.usage), ...(failure && response && { output_tokens: MAX_OUTPUT_TOKENS }) };
    if (response || failure?.status) left += held - costOf(price, used, 0);
    return answer;
  }

  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const { status, headers, body } = await pass(request).catch(() => refusal("This is not a model request."));
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const relay: Relay = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    key: randomUUID(),
    sent: [],
    exhausted: false,
    close: () => server.close().closeAllConnections(),
  };
  return relay;
}
