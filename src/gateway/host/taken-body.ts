// A host's body parser may have read the request before Tenantry gets it. What it left on the request is used instead.
import type { IncomingMessage } from "node:http";
import type { Logger } from "pino";
import { Refusal } from "../../db/refusal.ts";
import type { Http } from "../context.ts";
import { errorResponse } from "../errors.ts";

type Parsed = IncomingMessage & { body?: unknown; rawBody?: unknown };

const EXACT_DIGITS = 15;
/** The requests whose parsed body has a number that the host's parser may have rounded. */
const doubtful = new WeakSet<IncomingMessage>();

/** A fault in how Tenantry was mounted, which whoever mounted it should see at once. */
export class BodyTaken extends Error {
  constructor() {
    super(
      "The server that Tenantry is mounted in has already read this request's body. Mount Tenantry before its body parser, or switch the parser off for this path (in Fastify, with removeAllContentTypeParsers), or put the parsed JSON on the Node request as `body`.",
    );
  }
}

export function answerBodyTaken(error: Error, http: Http, log: Logger): Response {
  log.error({ err: error, request_id: http.var.requestId }, "a request failed");
  http.header("x-should-retry", "false");
  return errorResponse(http, 500, "api_error", error.message);
}

/** The bytes that the host read, or undefined if it read none. */
export function takenBytes(incoming: Parsed): Buffer | undefined {
  if (!incoming.readableDidRead) return undefined;
  const bytes = [incoming.rawBody, incoming.body].find(Buffer.isBuffer);
  if (!bytes) throw new BodyTaken();
  return bytes;
}

/** The same for JSON, which can also be made again from text or from what was parsed. */
export function takenJson(incoming: Parsed): Buffer | undefined {
  if (!incoming.readableDidRead) return undefined;
  const kept = [incoming.rawBody, incoming.body].find((each) => Buffer.isBuffer(each) || typeof each === "string");
  if (kept !== undefined) return typeof kept === "string" ? Buffer.from(kept) : kept;
  // Under another type, `body` is a form's fields or a parser's empty default, and not what was sent.
  const isJson = /^[^;]*[/+]json\s*(;|$)/i.test(incoming.headers["content-type"] ?? "");
  if (!isJson || incoming.body === undefined) throw new BodyTaken();
  const noting = (_: string, value: unknown): unknown => {
    if (typeof value === "number" && mayBeRounded(value)) doubtful.add(incoming);
    return value;
  };
  try {
    return Buffer.from(JSON.stringify(incoming.body, noting));
  } catch {
    throw new Refusal("invalid", "The body is nested too deeply, or is not plain JSON. Send a simpler one.");
  }
}

/** The digits that were sent are gone, so a long number cannot be shown to be exact. */
export function refuseHostRounding(incoming: IncomingMessage): void {
  if (!doubtful.has(incoming)) return;
  throw new Refusal(
    "invalid",
    `A number in the body is too large or too precise to keep exactly. Use at most ${EXACT_DIGITS} digits, or send it as a string where one is allowed.`,
  );
}

function mayBeRounded(value: number): boolean {
  return Math.abs(value) >= 10 ** EXACT_DIGITS || Number(value.toPrecision(EXACT_DIGITS)) !== value;
}
