import { OpenAPIHono } from "@hono/zod-openapi";
import { cors } from "hono/cors";
import { newId } from "../db/ids.ts";
import { Refusal } from "../db/refusal.ts";
import { authenticator } from "./authenticate.ts";
import type { GatewayEnv } from "./context.ts";
import { answerError } from "./errors.ts";
import { receiver } from "./receive.ts";
import { agentRoutes } from "./routes/agents.ts";
import { approvalRoutes } from "./routes/approvals.ts";
import { auditRoutes } from "./routes/audit.ts";
import { deploymentRoutes } from "./routes/deployments.ts";
import { environmentRoutes } from "./routes/environments.ts";
import { eventRoutes } from "./routes/events.ts";
import { fileRoutes } from "./routes/files.ts";
import { grantRoutes } from "./routes/grants.ts";
import { identityRoutes } from "./routes/identity.ts";
import { keyRoutes } from "./routes/keys.ts";
import { addPublicRoutes } from "./routes/public.ts";
import { resourceRoutes } from "./routes/resources.ts";
import { sessionRoutes } from "./routes/sessions.ts";
import { skillRoutes } from "./routes/skills.ts";
import { tenantRoutes } from "./routes/tenants.ts";
import { usageRoutes } from "./routes/usage.ts";
import { vaultRoutes } from "./routes/vaults.ts";
import { webhookRoutes } from "./routes/webhooks.ts";
import type { Services } from "./services.ts";
import type { OpenStreams } from "./stream/open-streams.ts";
import { quote } from "./validate.ts";

const CLIENT_HEADERS = ["request-id", "retry-after", "x-should-retry"];

export function createApp(services: Services, streams: OpenStreams): OpenAPIHono<GatewayEnv> {
  const { db, config, audit, secret, operatorKey, log, isReady } = services;
  // Routes match the path as it was sent. Decoded first, an encoded line break would slip past the middleware's "*".
  const app = new OpenAPIHono<GatewayEnv>({ getPath: (request) => new URL(request.url).pathname });
  app.onError((error, http) => answerError(error, http, log));

  app.use(async (http, next) => {
    const requestId = newId("req");
    http.set("requestId", requestId);
    http.header("request-id", requestId);
    http.header("cache-control", "no-store");
    http.header("x-content-type-options", "nosniff");
    await next();
    log.debug(
      { request_id: requestId, method: http.req.method, path: http.req.path, status: http.res.status },
      "Answered",
    );
  });

  if (config.cors.length > 0) app.use(cors({ origin: config.cors, exposeHeaders: CLIENT_HEADERS, maxAge: 600 }));
  addPublicRoutes(app, db.queries, isReady);

  if (!services.servesApi) {
    app.all("*", () => {
      throw new Refusal("not_found", "This process is a worker, and serves no API. Send this to a gateway.");
    });
    return app;
  }

  // Whatever is added below needs a key.
  const authenticate = authenticator(db, operatorKey, config.auth);
  app.use(async (http, next) => {
    const { caller, stillValid } = await authenticate(http);
    http.set("caller", caller);
    http.set("stillValid", stillValid);
    await next();
  });

  const receive = receiver(services);
  const routes = [
    ...tenantRoutes(services),
    ...usageRoutes,
    ...keyRoutes(audit),
    ...auditRoutes(secret),
    ...sessionRoutes(services),
    ...eventRoutes(receive, streams),
    ...approvalRoutes(receive),
    ...grantRoutes(audit),
    ...resourceRoutes,
    ...[
      identityRoutes,
      agentRoutes,
      environmentRoutes,
      fileRoutes,
      skillRoutes,
      vaultRoutes,
      webhookRoutes,
      deploymentRoutes,
    ].flatMap((group) => group(services)),
  ];
  for (const { doc, answer } of routes) {
    app.openAPIRegistry.registerPath(doc);
    app.on(doc.method, doc.path.replaceAll(/{(\w+)}/g, ":$1"), (http) => answer(http, db, operatorKey));
  }

  app.all("*", ({ req }) => {
    throw new Refusal(
      "not_found",
      `The route ${quote(`${req.method} ${req.path}`)} is not supported. /openapi.json lists those that are.`,
    );
  });
  return app;
}
