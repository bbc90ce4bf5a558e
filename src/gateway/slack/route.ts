import type { OpenAPIHono } from "@hono/zod-openapi";
import { unlessLate } from "../../db/deadline.ts";
import { Refusal } from "../../db/refusal.ts";
import type { SlackChannel } from "../../notify/channels.ts";
import { inert } from "../../notify/wording.ts";
import type { GatewayEnv } from "../context.ts";
import { bytesOf } from "../json-body.ts";
import type { Services } from "../services.ts";
import { slackDecider } from "./decide.ts";
import { isSignedWith, readPress } from "./read-press.ts";

const PATH = "/v1/slack/actions";
/** A press comes with a copy of its message. */
const MAX_BYTES = 256 * 1024;
const MAX_WHISPER = 1000;
/** After 3 seconds Slack says that the press failed, though the decision may go through. */
const ANSWER_MS = 2500;

/** Where Slack sends the press of a button. Its signature stands in for a key. */
export function addSlackRoute(app: OpenAPIHono<GatewayEnv>, services: Services): void {
  const { log, channels = [] } = services;
  const apps = channels.filter(
    (channel): channel is SlackChannel => channel.type === "slack" && Boolean(channel.approver),
  );
  if (apps.length === 0) return;
  const decide = slackDecider(services);

  app.post(PATH, async (http) => {
    http.set("route", PATH);
    const signed = {
      timestamp: http.req.header("x-slack-request-timestamp"),
      signature: http.req.header("x-slack-signature"),
      body: await bytesOf(http, MAX_BYTES),
    };
    const signers = apps.filter(({ signingSecret }) => isSignedWith(signingSecret as string, signed));
    const [first] = signers;
    if (!first)
      throw new Refusal(
        "unauthenticated",
        "Slack has not signed this request in the last 5 minutes. Check signingSecret, and this server's clock.",
      );
    const press = readPress(signed.body);
    if (!press) return http.body(null, 200);

    // Slack shows no answer's body, so the cause goes to the one who pressed.
    const decided = decide(signers, press).catch((err: unknown) => {
      const request_id = http.var.requestId;
      if (!(err instanceof Refusal)) log.error({ err, request_id }, "a decision from Slack failed");
      const cause =
        err instanceof Refusal
          ? err.message
          : `The server failed. Try again; its log has the cause under ${request_id}.`;
      first.messenger
        .whisper(press.channel, press.slackUser, inert(cause, MAX_WHISPER))
        .catch((err: unknown) => log.warn({ err, request_id }, "could not tell a Slack user why a press was refused"));
    });
    await unlessLate(ANSWER_MS, decided);
    return http.body(null, 200);
  });
}
