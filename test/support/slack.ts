// A stand-in for Slack's Web API. Its limits and errors are those of Slack's reference, as @slack/types and slack-api-specs give them.
import { createHmac } from "node:crypto";
import { z } from "zod";
import { loopbackServer } from "./loopback.ts";

export const SLACK = { token: "xoxb-test", signingSecret: "test-signing-secret", team: "T1" };

const plain = (max: number) =>
  z.strictObject({ type: z.literal("plain_text"), text: z.string().min(1).max(max), emoji: z.boolean().optional() });
const style = z.enum(["primary", "danger"]).optional();
const button = z.strictObject({
  type: z.literal("button"),
  action_id: z.string().max(255),
  text: plain(75),
  value: z.string().max(2000).optional(),
  style,
  confirm: z
    .strictObject({ title: plain(100), text: plain(300), confirm: plain(30), deny: plain(30), style })
    .optional(),
});
const inline = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("text"),
    text: z.string().min(1),
    style: z.object({ bold: z.boolean() }).optional(),
  }),
  z.strictObject({ type: z.literal("link"), url: z.url(), text: z.string().min(1).optional() }),
]);
const paragraph = z.strictObject({
  type: z.enum(["rich_text_section", "rich_text_preformatted"]),
  elements: z.array(inline),
});
const unique = (buttons) => new Set(buttons.map(({ action_id }) => action_id)).size === buttons.length;
const blocksSchema = z
  .array(
    z.discriminatedUnion("type", [
      z.strictObject({ type: z.literal("rich_text"), elements: z.array(paragraph) }),
      z.strictObject({ type: z.literal("section"), text: plain(3000) }),
      z.strictObject({ type: z.literal("actions"), elements: z.array(button).min(1).max(25).refine(unique) }),
    ]),
  )
  .max(50);
/** Not in the reference, but measured by Slack's users. */
const MAX_BLOCKS_TEXT = 13_000;

/** What a reader sees of a message. `<…>` in its `text` is how a mention or a link is written. */
function shown({ text, blocks }) {
  const parts = blocks.flatMap((block) =>
    block.type === "rich_text" ? block.elements.flatMap(({ elements }) => elements) : (block.text ?? []),
  );
  return {
    says: parts.map((part) => part.text).join(" "),
    links: parts.flatMap(({ url }) => url ?? []),
    markup: text.match(/<[^>]*>/g) ?? [],
    buttons: blocks.flatMap((block) => (block.type === "actions" ? block.elements : [])),
  };
}

/** The bot is in every channel whose id starts with "C". A message to a user's id goes to their own "D" channel. */
export async function startSlack() {
  const [messages, whispers, refused] = [[], [], []];
  const state = { limited: new Set(), calls: [] };
  const methods = {
    "auth.test": () => ({ team: "Example", team_id: SLACK.team }),
    "chat.postMessage"({ channel, ...content }) {
      if (!/^[CU]\w+$/.test(channel)) return { error: "channel_not_found" };
      const place = {
        channel: channel.replace(/^U/, "D"),
        ts: `1700000000.${String(messages.length).padStart(6, "0")}`,
      };
      messages.push({ ...place, ...content, ...shown(content) });
      return place;
    },
    "chat.update"({ channel, ts, ...content }) {
      if (!/^[CD]\w+$/.test(channel)) return { error: "channel_not_found" };
      const message = messages.find((each) => each.channel === channel && each.ts === ts && !each.deleted);
      if (!message) return { error: "message_not_found" };
      Object.assign(message, content, shown(content));
      return { channel, ts };
    },
    "chat.postEphemeral"({ channel, user, ...content }) {
      if (!/^[CD]\w+$/.test(channel)) return { error: "channel_not_found" };
      if (!/^U\w+$/.test(user)) return { error: "user_not_in_channel" };
      whispers.push({ channel, user, ...shown(content) });
      return { message_ts: "1700000001.000000" };
    },
  };
  function answer(name: string, authorization, fields) {
    if (!methods[name]) return { error: "unknown_method" };
    if (authorization !== `Bearer ${SLACK.token}`) return { error: authorization ? "invalid_auth" : "not_authed" };
    if (name === "auth.test") return methods[name]();
    if (!fields.text && !fields.blocks) return { error: "no_text" };
    if (fields.text.length > 4000) return { error: "msg_too_long" };
    const { data: blocks } = blocksSchema.safeParse(JSON.parse(fields.blocks ?? "[]"));
    if (!blocks) return { error: "invalid_blocks" };
    if (shown({ text: "", blocks }).says.length > MAX_BLOCKS_TEXT) return { error: "msg_blocks_too_long" };
    return methods[name]({ ...fields, blocks });
  }
  const server = await loopbackServer(({ url, headers, body }, response) => {
    const fields = Object.fromEntries(new URLSearchParams(body));
    state.calls.push({ channel: fields.channel, at: Date.now() });
    if (state.limited.delete(fields.channel))
      return response.writeHead(429, { "retry-after": "5" }).end('{"ok":false,"error":"ratelimited"}');
    const result = answer(url.replace("/api/", ""), headers.authorization, fields);
    if (result.error) refused.push(result.error);
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ ok: !result.error, ...result }));
  });
  return { url: `${server.url}/api/`, messages, whispers, refused, ...state };
}

/** Sends what Slack does when `user` presses a button of a message as it was then. */
export function pressButton(serverUrl: string, message, label: string, user: string, signing = {}) {
  const { channel, ts, blocks, text, buttons } = message;
  const payload = {
    type: "block_actions",
    user: { id: user, username: "someone", team_id: SLACK.team },
    team: { id: SLACK.team, domain: "example" },
    container: { type: "message", message_ts: ts, channel_id: channel, is_ephemeral: false },
    channel: { id: channel, name: "approvals" },
    message: { type: "message", ts, text, blocks },
    actions: [{ ...buttons.find((each) => each.text.text === label), block_id: "b1", action_ts: "1700000002.000000" }],
  };
  const body = String(new URLSearchParams({ payload: JSON.stringify(payload) }));
  const { secret = SLACK.signingSecret, ageSeconds = 0, alter = (signed) => signed } = signing;
  const timestamp = String(Math.floor(Date.now() / 1000) - ageSeconds);
  return fetch(`${serverUrl}/v1/slack/actions`, {
    method: "POST",
    headers: {
      "content-type": "application/x-www-form-urlencoded",
      "x-slack-request-timestamp": timestamp,
      "x-slack-signature": `v0=${createHmac("sha256", secret).update(`v0:${timestamp}:${body}`).digest("hex")}`,
    },
    body: alter(body),
  });
}
