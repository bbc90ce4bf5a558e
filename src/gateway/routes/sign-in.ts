// Signing in to the console. These need no key, and none of them redirects: the page goes to the issuer, and back, by itself.
import { type OpenAPIHono, z } from "@hono/zod-openapi";
import { Refusal } from "../../db/refusal.ts";
import type { GatewayEnv, Http } from "../context.ts";
import { describeRoute } from "../describe-route.ts";
import { jsonBody } from "../json-body.ts";
import { readQuery } from "../read-query.ts";
import type { Services } from "../services.ts";
import { vouchedSignIn } from "../sign-ins.ts";
import { loggable, loginFailure } from "../sign-on/login-failure.ts";
import { type Login, offeredTo } from "../sign-on/logins.ts";
import { openAttempt, sealAttempt, sealPass } from "../sign-on/passes.ts";
import { strangersReader } from "../sign-on/strangers.ts";
import { webUrl } from "../wire/fields.ts";

const WAYS = {
  path: "/v1/sign-in",
  summary: "The ways to sign in to the console, beside a key",
  query: z.object({ tenant: z.string().optional() }),
  response: z.object({
    issuers: z.array(z.object({ id: z.string(), label: z.string() })),
    by_tenant: z.boolean().describe("Whether some issuers are listed only for their own `tenant`."),
    host: z.boolean().describe("Whether the server that this is mounted in can sign requests in."),
  }),
};
const BEGIN = {
  path: "/v1/sign-in",
  summary: "Begin a sign-in to the console through an issuer",
  schema: z.strictObject({
    issuer: z.string(),
    redirect_uri: webUrl.refine((url) => !/[?#]/.test(url), 'Give an address with no "?" or "#".'),
    afresh: z.boolean().default(false).describe("Have the issuer ask who they are, even if it remembers."),
  }),
  response: z.object({ authorization_url: z.string(), attempt: z.string() }),
};
const COMPLETE = {
  path: "/v1/sign-in/complete",
  summary: "Exchange an attempt, and the query that the issuer answered it with, for a token",
  schema: z.strictObject({ attempt: z.string(), answer: z.string() }),
  response: z.object({ token: z.string() }),
};

export function addSignIn(app: OpenAPIHono<GatewayEnv>, services: Services, logins: Login[]): void {
  const { config, secret, log, askHost } = services;
  app.get(WAYS.path, (http) => {
    const { tenant } = readQuery(http, WAYS.query) as z.output<typeof WAYS.query>;
    const issuers = offeredTo(logins, tenant).map(({ id, label }) => ({ id, label }));
    return http.json({
      issuers,
      by_tenant: offeredTo(logins, undefined).length < logins.length,
      host: Boolean(askHost),
    });
  });
  if (logins.length === 0) return;

  app.openAPIRegistry.registerPath({ ...describeRoute("get", WAYS), security: [] });
  for (const { schema, ...route } of [BEGIN, COMPLETE]) {
    const { request, ...doc } = describeRoute("post", { ...route, body: jsonBody(schema) });
    app.openAPIRegistry.registerPath({ ...doc, request: { body: request?.body }, security: [] });
  }

  const read = strangersReader();
  const through = async (http: Http, id: string, work: (login: Login) => Promise<object>): Promise<Response> => {
    const login = logins.find((each) => each.id === id);
    if (!login) throw new Refusal("not_found", "This server no longer signs in through that issuer. Reload the page.");
    try {
      return http.json(await work(login));
    } catch (thrown) {
      log.warn(
        { request_id: http.var.requestId, issuer: login.issuer.issuer, failure: loggable(thrown) },
        "a sign-in failed",
      );
      throw loginFailure(thrown, login.label);
    }
  };

  app.post(BEGIN.path, async (http) => {
    http.set("route", BEGIN.path);
    const { issuer, redirect_uri, afresh } = await read(http, BEGIN.schema);
    if (config.publicUrl && redirect_uri !== config.publicUrl)
      throw new Refusal("invalid", `Signing in works only at the console's own address. Open ${config.publicUrl}`);
    return through(http, issuer, async (login) => {
      const { url, attempt } = await login.begin(redirect_uri, afresh);
      return { authorization_url: url, attempt: await sealAttempt(secret, attempt) };
    });
  });

  app.post(COMPLETE.path, async (http) => {
    http.set("route", COMPLETE.path);
    const body = await read(http, COMPLETE.schema);
    const [attempt, answer] = [await openAttempt(secret, body.attempt), new URLSearchParams(body.answer)];
    if (answer.get("state") !== attempt.state)
      throw new Refusal(
        "invalid",
        "This answer belongs to another sign-in than the one that this tab began. Sign in again.",
      );
    return through(http, attempt.issuer, async (login) => {
      const vouched = await login.complete(attempt, answer);
      await vouchedSignIn(services, vouched, undefined);
      return { token: await sealPass(secret, vouched) };
    });
  });
}
