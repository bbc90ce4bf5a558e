import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { readRequest } from "./conversation.ts";
import { play } from "./play.ts";
import { compose, inputTokens, type Reply } from "./reply.ts";
import type { ModelRequest, RequestBody } from "./request.ts";
import { sendError, sendJson, sendStream, sendWhole } from "./respond.ts";
import { checkRules, MAX_REQUEST_BYTES } from "./rules.ts";
import { Signer } from "./signatures.ts";

type Responder = (request: ModelRequest) => Reply | Promise<Reply>;

/** Replies played in order, or a function of the request. Running out, or throwing, answers 400. */
export type Script = Reply[] | Responder;

export interface ScriptedModel extends AsyncDisposable {
  url: string;
  /** Every request for a message so far, oldest first. */
  requests: ModelRequest[];
  /** Replaces the script. */
  script(next: Script): void;
  close(): Promise<void>;
}

/** Starts a Messages API on loopback that answers from a script, and refuses what the real one does. */
export async function scriptedModel(script: Script): Promise<ScriptedModel> {
  const requests: ModelRequest[] = [];
  let respond = toResponder(script);

  async function handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const route = `${incoming.method} ${incoming.url?.split("?")[0]}`;
    if (route !== "POST /v1/messages" && route !== "POST /v1/messages/count_tokens") {
      return sendError(response, { status: 404, message: `The scripted model does not serve ${route}.` });
    }
    const gone = new AbortController();
    response.once("close", () => gone.abort());
    const headers = Object.fromEntries(Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]));
    const bytes = await buffer(incoming);
    const request = readRequest(JSON.parse(bytes.toString()) as RequestBody, headers);
    if (route.endsWith("count_tokens")) return sendJson(response, { input_tokens: inputTokens(request) });

    requests.push(request);
    let signer: Signer;
    try {
      if (bytes.length > MAX_REQUEST_BYTES) throw new Error("Request exceeds the maximum allowed number of bytes.");
      signer = new Signer(request.body);
      checkRules(request, signer);
    } catch (error) {
      request.refused = (error as Error).message;
      return sendError(response, { status: bytes.length > MAX_REQUEST_BYTES ? 413 : 400, message: request.refused });
    }
    const scripted = await respond(request);
    const reply = typeof scripted === "string" ? { text: scripted } : scripted;
    if (reply.delayMs) await sleep(reply.delayMs, undefined, { signal: gone.signal });
    if (reply.error) return sendError(response, reply.error);
    const answer = compose(reply, request, signer);
    request.reply = answer.parts.map((part) => part.whole);
    request.usage = answer.usage;
    return request.body.stream ? sendStream(response, answer, reply, gone.signal) : sendWhole(response, answer, reply);
  }

  // An idle connection is never closed from this side, so no request can race with its closing.
  const server = createServer({ noDelay: true, keepAliveTimeout: 0 }, (incoming, response) => {
    handle(incoming, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else sendError(response, { status: 400, message: error instanceof Error ? error.message : String(error) });
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const close = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    script(next: Script): void {
      respond = toResponder(next);
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

const toResponder = (script: Script): Responder => (typeof script === "function" ? script : play(script));
