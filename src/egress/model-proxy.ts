import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import type { Step } from "../db/tables/calls.ts";
import { checkRequest } from "./check-request.ts";
import { type Exchange, forward, sendError } from "./forward.ts";
import { streamOf } from "./step-stream.ts";

/** The Messages API's own limit. */
const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
const MAX_UNDER_WAY = 32;
const ROUTES: Record<string, "message" | "count"> = {
  "/v1/messages": "message",
  "/v1/messages/count_tokens": "count",
};

export interface ModelRequest {
  model: string;
  /** "main" is only the sender's claim: a shell in the sandbox can reach this socket too. */
  kind: "main" | "other" | "count";
  /** Whether it has the provider search the web. */
  searches: boolean;
  /** Aborted when the sender hangs up. */
  gone: AbortSignal;
}

export type Handling = { refuse: string } | { replay: Step } | { forward: Exchange };

export interface ModelProxyOptions {
  socket: string;
  models: readonly string[];
  handle(request: ModelRequest): Promise<Handling>;
}

/** Serves one agent process its only way to the model. Resolves to the function that cuts it off. */
export async function startModelProxy(options: ModelProxyOptions): Promise<() => void> {
  let underWay = 0;
  const server = createServer((request, response) => {
    if (underWay >= MAX_UNDER_WAY)
      return sendError(response, 503, `A session may make ${MAX_UNDER_WAY} model requests at once.`);
    underWay++;
    serve(options, request, response)
      .catch(() => {
        if (response.headersSent) response.destroy();
        else sendError(response, 400, "Tenantry could not take this model request.");
      })
      .finally(() => underWay--);
  });
  server.maxConnections = 4 * MAX_UNDER_WAY;
  // Closing an idle connection can race with the CLI's next request on it.
  server.keepAliveTimeout = 0;
  await once(server.listen(options.socket), "listening");
  return () => server.close().closeAllConnections();
}

async function serve(
  { models, handle }: ModelProxyOptions,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { pathname, searchParams } = new URL(request.url ?? "", "http://localhost");
  const route = request.method === "POST" ? ROUTES[pathname] : undefined;
  if (!route) return sendError(response, 404, "Only the Messages routes are served here.");
  if (!(Number(request.headers["content-length"]) <= MAX_REQUEST_BYTES)) {
    return sendError(response, 413, `A model request must state its length, of at most ${MAX_REQUEST_BYTES} bytes.`);
  }
  const body = (await json(request)) as { model: string; stream?: boolean };
  if (!models.includes(body.model)) {
    return sendError(
      response,
      400,
      `This agent may use ${models.join(", ")}, but not ${body.model}. Give models by their full id.`,
    );
  }

  const checked = checkRequest(body);
  if ("refuse" in checked) return sendError(response, 400, checked.refuse);

  const gone = new AbortController();
  response.once("close", () => gone.abort());
  const claimed = request.headers["x-claude-code-request-class"] === "main" ? "main" : "other";
  const handling = await handle({
    model: body.model,
    kind: route === "count" ? "count" : claimed,
    gone: gone.signal,
    ...checked,
  });
  if ("refuse" in handling) return sendError(response, 400, handling.refuse);
  if ("replay" in handling) return replay(handling.replay, body.stream === true, response);
  // What goes out is what was checked: the text that came in could name a key twice.
  const path = pathname + (searchParams.has("beta") ? "?beta=true" : "");
  return forward(handling.forward, { path, headers: request.headers, body: JSON.stringify(body) }, response);
}

function replay(step: Step, stream: boolean, response: ServerResponse): void {
  response.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" });
  const frames = streamOf(step).map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  response.end(stream ? frames.join("") : JSON.stringify(step));
}
