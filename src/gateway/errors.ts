import type { BetaError, BetaErrorResponse } from "@anthropic-ai/sdk/resources/beta/beta";
import { z } from "@hono/zod-openapi";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Logger } from "pino";
import { Refusal, type RefusalKind } from "../db/refusal.ts";
import type { Http } from "./context.ts";

type ErrorType = BetaError["type"] | "request_too_large";

const REFUSALS: Record<RefusalKind, [ContentfulStatusCode, ErrorType]> = {
  invalid: [400, "invalid_request_error"],
  unauthenticated: [401, "authentication_error"],
  forbidden: [403, "permission_error"],
  not_found: [404, "not_found_error"],
  conflict: [409, "invalid_request_error"],
  too_large: [413, "request_too_large"],
  unavailable: [503, "api_error"],
  too_many: [429, "rate_limit_error"],
};

export const errorSchema = z
  .object({
    type: z.literal("error"),
    error: z.object({ type: z.string(), message: z.string() }),
    request_id: z.string(),
  })
  .openapi("Error");

/** A refusal is shown to the caller. Anything else is only logged, since it may hold SQL or another tenant's data. */
export function answerError(error: Error, http: Http, log: Logger): Response {
  if (!(error instanceof Refusal)) {
    log.error({ err: error, request_id: http.var.requestId }, "a request failed");
    return errorResponse(
      http,
      500,
      "api_error",
      "The server failed. Try again; its log has the cause under this request id.",
    );
  }
  // The official clients would otherwise retry a 409.
  if (error.kind === "conflict") http.header("x-should-retry", "false");
  if (error.kind === "unauthenticated") http.header("www-authenticate", "Bearer");
  return errorResponse(http, ...REFUSALS[error.kind], error.message, error.fields);
}

export function errorResponse(
  http: Http,
  status: ContentfulStatusCode,
  type: ErrorType,
  message: string,
  fields: Refusal["fields"] = {},
): Response {
  const envelope: Omit<BetaErrorResponse, "error"> = { type: "error", request_id: http.var.requestId };
  return http.json({ ...envelope, error: { type, message, ...fields } }, status);
}
