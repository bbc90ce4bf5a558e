import type { HttpBindings } from "@hono/node-server";
import { OpenAPIHono } from "@hono/zod-openapi";
import { cors } from "hono/cors";
import { Refusal } from "../db/refusal.ts";
import { authenticator } from "./authenticate.ts";
import { routedPath } from "./base-path.ts";
import type { GatewayEnv } from "./context.ts";
import { erasedCallers } from "./erased-callers.ts";
import { answerError } from "./errors.ts";
import { answerBodyTaken, BodyTaken } from "./host/taken-body.ts";
import { gatewayBudgets } from "./memory/budgets.ts";
import { observer } from "./observe.ts";
import { addConsole } from "./routes/console.ts";
import { apiRoutes } from "./routes/index.ts";
import { metricsRoute } from "./routes/metrics.ts";
import { addPublicRoutes } from "./routes/public.ts";
import { addSignIn } from "./routes/sign-in.ts";
import type { Services } from "./services.ts";
import type { Login } from "./sign-on/logins.ts";
import type { OpenStreams } from "./stream/open-streams.ts";
import { quote } from "./validate.ts";

const CLIENT_HEADERS = ["request-id", "retry-after", "x-should-retry"];

export function createApp(
  services: Services,
  streams: OpenStreams,
  logins: Login[],
  isOpen: () => boolean,
): OpenAPIHono<GatewayEnv> {
  const { db, config, operatorKey, log, basePath } = services;
  const app = new OpenAPIHono<GatewayEnv>({
    // Routes match the path as it was sent. Decoded first, an encoded line break would slip past the middleware's "*".
    getPath: (request, options) =>
      routedPath(new URL(request.url).pathname, (options?.env as HttpBindings | undefined)?.incoming, basePath),
  });
  app.onError((error, http) => (error instanceof BodyTaken ? answerBodyTaken : answerError)(error, http, log));

  app.use(observer(services));
  // A host's sign-in is often a cookie, which a page of another origin sends only if this allows it.
  const credentials = services.askHost !== undefined;
  if (config.cors.length > 0)
    app.use(cors({ origin: config.cors, credentials, exposeHeaders: CLIENT_HEADERS, maxAge: 600 }));
  app.use((_, next) => {
    if (isOpen()) return next();
    throw new Refusal("unavailable", "The server is stopping. Try again.");
  });
  addPublicRoutes(app, services);

  if (services.servesApi) {
    addConsole(app);
    addSignIn(app, services, logins);
  }

  // Whatever is added below needs a sign-in.
  const authenticate = authenticator(services);
  app.use(async (http, next) => {
    const { caller, reach, name, stillValid } = await authenticate(http);
    const { traceparent } = http.var;
    http.set("caller", traceparent && caller !== "operator" ? { ...caller, traceparent } : caller);
    http.set("reach", reach);
    http.set("callerName", name);
    http.set("stillValid", stillValid);
    await next();
  });

  const budgets = gatewayBudgets();
  const unlessErased = erasedCallers(services);
  const api = services.servesApi ? apiRoutes(services, streams) : [];
  for (const { doc, answer } of [metricsRoute(services), ...api]) {
    app.openAPIRegistry.registerPath(doc);
    app.on(doc.method, doc.path.replaceAll(/{(\w+)}/g, ":$1"), (http) => {
      http.set("route", doc.path);
      http.set("budgets", budgets);
      return answer(http, db, operatorKey, unlessErased(http.var.caller));
    });
  }

  app.all("*", ({ req }) => {
    if (!services.servesApi)
      throw new Refusal("not_found", "This process is a worker, and serves no API. Send this to a gateway.");
    const prefix = /^(\/.+?)\/v1\//.exec(req.path)?.[1];
    const remedy = prefix
      ? `Leave ${quote(prefix)} out of the URL or, if Tenantry is mounted there, correct createHandler's basePath.`
      : `${basePath ?? ""}/openapi.json lists those that are.`;
    throw new Refusal("not_found", `The route ${quote(`${req.method} ${req.path}`)} is not supported. ${remedy}`);
  });
  return app;
}
