import { SpanKind } from "@opentelemetry/api";
import type { MiddlewareHandler } from "hono";
import { newId } from "../db/ids.ts";
import { endSpan, traceparentOf } from "../telemetry/tracing.ts";
import type { GatewayEnv } from "./context.ts";
import type { Services } from "./services.ts";

/** Gives each request an id, a span, a count and a line in the log. They name its route and ids, and nothing that it says. */
export function observer({ log, metrics, tracing }: Services): MiddlewareHandler<GatewayEnv> {
  return async (http, next) => {
    const [request_id, { method }, began] = [newId("req"), http.req, performance.now()];
    const span = tracing.start(method, SpanKind.SERVER, http.req.header("traceparent"), {
      "http.request.method": method,
    });
    http.set("requestId", request_id);
    http.set("traceparent", traceparentOf(span));
    http.header("request-id", request_id);
    http.header("cache-control", "no-store");
    http.header("x-content-type-options", "nosniff");
    await next();

    const { caller, route: path } = http.var;
    const [route, { status }] = [path ? `${method} ${path}` : "other", http.res];
    const tenant = typeof caller === "object" ? caller.tenant : undefined;
    const session = /\/(sesn_[\da-f]+)/.exec(http.req.path)?.[1];
    metrics.requests.inc({ route, status });
    span.updateName(path ? route : method).setAttributes({
      "http.route": path,
      "http.response.status_code": status,
      "tenantry.tenant": tenant,
      "gen_ai.conversation.id": session,
    });
    endSpan(span, status >= 500 ? String(status) : undefined);
    log[caller || status >= 400 ? "info" : "debug"](
      { request_id, tenant, session, route, status, ms: Math.round(performance.now() - began) },
      "answered",
    );
  };
}
