import { type RouteConfig, z } from "@hono/zod-openapi";
import { errorSchema } from "./errors.ts";
import type { BodyReader } from "./json-body.ts";

interface Described {
  path: string;
  summary: string;
  query?: z.ZodObject;
  body?: BodyReader<unknown>;
  response: z.ZodType;
  mediaType?: string;
}

const postHeaders = z.object({
  "Idempotency-Key": z.string().optional().describe("Makes a retry harmless for 24 hours."),
});

/** A route's entry in the OpenAPI document. */
export function describeRoute(method: RouteConfig["method"], route: Described): RouteConfig {
  const { path, summary, query, body, response, mediaType = "application/json" } = route;
  const params = z.object(Object.fromEntries([...path.matchAll(/{(\w+)}/g)].map(([, name]) => [name, z.string()])));
  return {
    method,
    path,
    summary,
    request: { params, query, body: body?.doc, headers: method === "post" ? postHeaders : undefined },
    responses: {
      200: { description: "Done.", content: { [mediaType]: { schema: response } } },
      default: { description: "Refused or failed.", content: { "application/json": { schema: errorSchema } } },
    },
  };
}
