import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { type OpenAPIHono, z } from "@hono/zod-openapi";
import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { outdatedSecret } from "../../db/rotation/installed-secrets.ts";
import { secretsOf } from "../../db/secret.ts";
import { sentPath } from "../base-path.ts";
import type { GatewayEnv, Http } from "../context.ts";
import { describeRoute } from "../describe-route.ts";
import { errorResponse } from "../errors.ts";
import type { Services } from "../services.ts";
import { addSlackRoute } from "../slack/route.ts";

const DATABASE_PATIENCE_MS = 3000;

const { version } = createRequire(import.meta.url)("../../../package.json") as { version: string };

/** The only routes that need no key. */
export function addPublicRoutes(app: OpenAPIHono<GatewayEnv>, services: Services): void {
  const { db, isReady, basePath, servesApi, secret } = services;
  if (servesApi) addSlackRoute(app, services);
  const add = (
    path: string,
    summary: string,
    response: z.ZodType,
    answer: (http: Http) => Response | Promise<Response>,
  ): void => {
    app.openAPIRegistry.registerPath({ ...describeRoute("get", { path, summary, response }), security: [] });
    app.get(path, answer);
  };
  const ok = z.object({ status: z.literal("ok") });

  add("/healthz", "Whether the process is alive", ok, (http) => http.json({ status: "ok" }));

  add("/readyz", "Whether the server can take requests", ok, async (http) => {
    if (!isReady()) return errorResponse(http, 503, "api_error", "The server is starting or stopping.");
    if (secretsOf(secret).outdated) throw outdatedSecret();
    if (!(await answers(db.queries))) return errorResponse(http, 503, "api_error", "The database does not answer.");
    return http.json({ status: "ok" });
  });

  app.openAPIRegistry.registerComponent("securitySchemes", "bearer", { type: "http", scheme: "bearer" });
  app.openAPIRegistry.registerComponent("securitySchemes", "apiKey", {
    type: "apiKey",
    in: "header",
    name: "x-api-key",
  });
  let document: object | undefined;
  add("/openapi.json", "This document", z.object({ openapi: z.string() }), (http) => {
    document ??= app.getOpenAPI31Document({
      openapi: "3.1.0",
      info: { title: "Tenantry", version },
      security: [{ bearer: [] }, { apiKey: [] }],
    });
    // With no `basePath`, a framework may still have mounted it under one.
    const url = basePath ?? /^(.*)\/openapi\.json$/.exec(sentPath(http))?.[1];
    return http.json(url ? { ...document, servers: [{ url }] } : document);
  });
}

function answers(queries: Queries): Promise<boolean> {
  const answered = sql`select 1`.execute(queries).then(
    () => true,
    () => false,
  );
  return Promise.race([answered, sleep(DATABASE_PATIENCE_MS, false, { ref: false })]);
}
