import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import { type Answer, errorAnswer, refusal } from "./answer.ts";
import { checkRequest } from "./check-request.ts";
import type { RequestBody } from "./conversation/messages.ts";
import { requestReader } from "./request-reader.ts";

/** The Messages API's own limit. */
export const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
/** Made once, since an abort would otherwise build an error with a stack for every request. */
const HUNG_UP = new DOMException("The sender has hung up.", "AbortError");
const MAX_UNDER_WAY = 32;
/** A request that fails costs no budget, yet each is recorded. The CLI itself makes far fewer, even with many subagents. */
const MAX_FAILURES_PER_MINUTE = 300;
const [MESSAGES, COUNT] = ["/v1/messages", "/v1/messages/count_tokens"];
const CLASSES = ["main", "compaction", "subagent"] as const;

export interface ModelRequest {
  /** Only the sender's claim: a shell in the sandbox can reach this socket too. */
  kind: (typeof CLASSES)[number] | "other" | "count";
  path: string;
  headers: IncomingHttpHeaders;
  /** As it was checked: the text that came in could name a key twice. Undefined if it is too large to be read. */
  body: RequestBody | undefined;
  /** Whether it has the provider search the web. */
  searches: boolean;
  /** Aborted when the sender hangs up. */
  gone: AbortSignal;
}

export interface ModelProxyOptions {
  socket: string;
  models: readonly string[];
  handle(request: ModelRequest): Promise<Answer>;
  /** Told of a fault of this side. */
  report(error: unknown): void;
}

/** Serves one agent process its only way to the model. Resolves to the function that cuts it off. */
export async function startModelProxy(options: ModelProxyOptions): Promise<() => void> {
  const readMain = requestReader();
  let underWay = 0;
  let failures = { since: 0, count: 0 };
  const answer = async (request: IncomingMessage, gone: AbortSignal, place: number): Promise<Answer> => {
    if (place > MAX_UNDER_WAY) return errorAnswer(503, `A session may make ${MAX_UNDER_WAY} model requests at once.`);
    if (failures.count >= MAX_FAILURES_PER_MINUTE)
      return errorAnswer(
        503,
        `${MAX_FAILURES_PER_MINUTE} of this session's model requests failed within a minute. Wait a minute.`,
      );
    return serve(options, readMain, request, gone).catch((error: unknown) => {
      options.report(error);
      return refusal("Tenantry could not take this model request.");
    });
  };
  const server = createServer(async (request, response) => {
    const gone = new AbortController();
    response.once("close", () => gone.abort(HUNG_UP));
    if (Date.now() > failures.since + 60_000) failures = { since: Date.now(), count: 0 };
    const { status, headers, body } = await answer(request, gone.signal, ++underWay);
    if (status >= 400) failures.count++;
    underWay--;
    response.writeHead(status, headers).end(body);
  });
  server.maxConnections = 4 * MAX_UNDER_WAY;
  // Closing an idle connection can race with the CLI's next request on it.
  server.keepAliveTimeout = 0;
  await once(server.listen(options.socket), "listening");
  return () => server.close().closeAllConnections();
}

async function serve(
  { models, handle }: ModelProxyOptions,
  readMain: (bytes: Buffer) => RequestBody,
  request: IncomingMessage,
  gone: AbortSignal,
): Promise<Answer> {
  const { pathname, searchParams } = new URL(request.url ?? "", "http://localhost");
  if (request.method !== "POST" || (pathname !== MESSAGES && pathname !== COUNT))
    return errorAnswer(404, "Only the Messages routes are served here.");
  const { headers } = request;
  if (!headers["content-length"]) return errorAnswer(411, "A model request must state its length.");
  const claimed = CLASSES.find((name) => name === headers["x-claude-code-request-class"]) ?? "other";
  const path = pathname + (searchParams.has("beta") ? "?beta=true" : "");
  const known = { kind: pathname === COUNT ? "count" : claimed, path, headers, gone } as const;
  if (Number(headers["content-length"]) > MAX_REQUEST_BYTES)
    return handle({ ...known, body: undefined, searches: false });

  const body = await request
    .toArray()
    .then(Buffer.concat)
    .then(claimed === "main" ? readMain : (bytes): RequestBody => JSON.parse(bytes.toString()))
    .catch(() => undefined);
  if (!body) return refusal("A model request must be a whole JSON object.");
  if (!models.includes(body.model))
    return refusal(`This agent may use ${models.join(", ")}, but not ${body.model}. Give models by their full id.`);
  const checked = checkRequest({ ...body });
  return "refuse" in checked ? refusal(checked.refuse) : handle({ ...known, body, ...checked });
}
