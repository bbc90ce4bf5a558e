// Slack's request when someone presses a button.
import { createHmac, timingSafeEqual } from "node:crypto";
import { z } from "zod";
import { Refusal } from "../../db/refusal.ts";
import { parseJson } from "../parse-json.ts";

/** Slack's own advice, against a request that someone has recorded. */
const MAX_AGE_SECONDS = 5 * 60;

export interface Signed {
  timestamp: string | undefined;
  signature: string | undefined;
  body: Uint8Array;
}

export function isSignedWith(secret: string, { timestamp = "", signature = "", body }: Signed): boolean {
  const isRecent = Math.abs(Date.now() / 1000 - Number(timestamp)) <= MAX_AGE_SECONDS;
  if (!isRecent || !/^v0=[0-9a-f]{64}$/.test(signature)) return false;
  const expected = createHmac("sha256", secret).update(`v0:${timestamp}:`).update(body).digest();
  return timingSafeEqual(expected, Buffer.from(signature.slice(3), "hex"));
}

const slackId = z.string().regex(/^\w{1,64}$/);
const pressSchema = z.object({
  type: z.literal("block_actions"),
  user: z.object({ id: slackId, team_id: slackId.optional() }),
  container: z.object({ channel_id: slackId }),
  actions: z.tuple([
    z.object({
      action_id: z.enum(["allow", "deny"]),
      value: z.string().regex(/^[\w-]{1,20} \w{1,100} \d{1,9} \d{1,9}$/),
    }),
  ]),
});

export interface Press {
  slackUser: string;
  slackTeam: string | undefined;
  channel: string;
  result: "allow" | "deny";
  /** The name in `notify` of what posted the message. */
  entry: string;
  approvalId: string;
  /** Of the input that the message showed. */
  revision: number;
  /** How many later messages it showed. */
  seen: number;
}

/** Undefined for Slack's check of the server's certificate. */
export function readPress(body: Uint8Array): Press | undefined {
  const form = new URLSearchParams(new TextDecoder().decode(body));
  if (form.has("ssl_check")) return undefined;
  const { data } = pressSchema.safeParse(parseJson(Buffer.from(form.get("payload") ?? "{}")));
  if (!data)
    throw new Refusal(
      "invalid",
      "This is no press of one of Tenantry's buttons. Give Tenantry a Slack app of its own.",
    );
  const { user, container, actions } = data;
  const [{ action_id: result, value }] = actions;
  const [entry = "", approvalId = "", revision, seen] = value.split(" ");
  const who = { slackUser: user.id, slackTeam: user.team_id };
  return {
    ...who,
    channel: container.channel_id,
    result,
    entry,
    approvalId,
    revision: Number(revision),
    seen: Number(seen),
  };
}
