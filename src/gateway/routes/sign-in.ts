// Signing in to the console. These need no key. None redirects to an address that it is given: the page remembers where it was.
import type { OpenAPIHono, z } from "@hono/zod-openapi";
import { Refusal } from "../../db/refusal.ts";
import type { GatewayEnv, Http } from "../context.ts";
import { describeRoute } from "../describe-route.ts";
import { jsonBody } from "../json-body.ts";
import { readQuery } from "../read-query.ts";
import type { Services } from "../services.ts";
import { vouchedSignIn } from "../sign-ins.ts";
import { loggable, loginFailure } from "../sign-on/login-failure.ts";
import type { Login } from "../sign-on/logins.ts";
import { offersTo } from "../sign-on/offers.ts";
import { openAttempt, sealAttempt, sealPass } from "../sign-on/passes.ts";
import { cameBy, onwardFrom } from "../sign-on/return-paths.ts";
import { strangersReader } from "../sign-on/strangers.ts";
import { BEGIN, COMPLETE, WAYS } from "../wire/sign-in.ts";

export function addSignIn(app: OpenAPIHono<GatewayEnv>, services: Services, logins: Login[]): void {
  const { config, secret, log, askHost } = services;
  app.get(WAYS.path, (http) => {
    const { tenant } = readQuery(http, WAYS.query) as z.output<typeof WAYS.query>;
    return http.json({ ...offersTo(tenant, logins), host: Boolean(askHost) });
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
    const { issuer, console_url, afresh } = await read(http, BEGIN.schema);
    if (config.publicUrl && console_url !== config.publicUrl)
      throw new Refusal("invalid", `Signing in works only at the console's own address. Open ${config.publicUrl}`);
    return through(http, issuer, async (login) => {
      const { url, attempt } = await login.begin(console_url, afresh);
      return { authorization_url: url, attempt: sealAttempt(secret, attempt) };
    });
  });

  app.get("/return/*", (http) => {
    const login = logins.find(({ returnPath }) => `/${returnPath}` === http.req.path);
    if (!login)
      throw new Refusal("not_found", "No issuer returns to this address. Open the console, and sign in again.");
    return http.redirect(onwardFrom(login.returnPath, new URL(http.req.url).searchParams), 303);
  });

  app.post(COMPLETE.path, async (http) => {
    http.set("route", COMPLETE.path);
    const body = await read(http, COMPLETE.schema);
    const [attempt, answer] = [openAttempt(secret, body.attempt), new URLSearchParams(body.answer)];
    return through(http, attempt.issuer, async (login) => {
      if (answer.get("state") !== attempt.state || !cameBy(login.returnPath, answer))
        throw new Refusal(
          "invalid",
          "This answer belongs to another sign-in than the one that this tab began. Sign in again.",
        );
      const vouched = await login.complete(attempt, answer);
      await vouchedSignIn(services, vouched, undefined);
      return { token: sealPass(secret, vouched) };
    });
  });
}
