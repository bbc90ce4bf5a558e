import { z } from "@hono/zod-openapi";
import { hasField } from "../../db/json.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Session } from "../../sessions/session.ts";
import { isRunning } from "../../sessions/state/phase.ts";
import { anyUser } from "../access.ts";
import { accept, replayFrom } from "../chat/accept.ts";
import { replyIdOf, uiMessageStream } from "../chat/ai-sdk/chunks.ts";
import { uiMessages } from "../chat/ai-sdk/messages.ts";
import { type AiSdkAsk, chatRequest, readRequest, type ToolPart } from "../chat/ai-sdk/request.ts";
import { CHAT_BODY } from "../chat/ask.ts";
import { ownChat, STREAMED, type Streamer, stopRoute, streamReply } from "../chat/chat-routes.ts";
import { readHistory } from "../chat/history.ts";
import { Lookups } from "../chat/lookups.ts";
import { Reply } from "../chat/reply.ts";
import { endOf, type Stretch } from "../chat/reply-stream.ts";
import { jsonBody } from "../json-body.ts";
import type { Receiver } from "../receive.ts";
import { get, postAndStream, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import type { OpenStreams } from "../stream/open-streams.ts";

const CHAT = "/v1/ai-sdk/{agent}/{chat_id}";

const history = z.object({
  session_id: z.string().nullable().describe("Null until the chat has a message."),
  messages: z.array(z.object({ id: z.string(), role: z.string() })).describe("UIMessages, oldest first."),
  has_more: z.boolean().describe("Whether earlier ones are left out."),
  running: z.boolean().describe("Whether an answer is under way, for useChat's `resume`."),
});

export function aiSdkRoutes(services: Services, receiver: Receiver, streams: OpenStreams): Route[] {
  const lookupsIn = ({ id }: Session): Lookups => new Lookups(services.db.queries, id, services.basePath);
  const stream = (caller: Streamer, session: Session, stretch: Stretch, ask?: AiSdkAsk): Response => {
    // A reply to a message is a new one, or replaces the one that the client has. Any other goes on with the client's.
    const goesOn = stretch.message ? undefined : ask;
    const protocol = uiMessageStream(
      session.id,
      stretch.message && replyIdOf(stretch.message),
      goesOn?.continued.calls,
    );
    return streamReply(streams, caller, session, {
      reply: new Reply(lookupsIn(session), goesOn?.results),
      protocol,
      stretch,
    });
  };

  const send = postAndStream(
    {
      ...STREAMED,
      path: "/v1/ai-sdk/{agent}",
      summary: "Send what useChat sends, and get the AI SDK's UI message stream",
      body: jsonBody(chatRequest, undefined, undefined, CHAT_BODY),
    },
    async ({ principal, params: { agent }, body, http, mayWrite }) => {
      const ask = readRequest(body);
      const { session, stretch } = await accept(services, receiver, { sender: principal, agent, ask, mayWrite });
      if (!session)
        throw new Refusal("invalid", "This chat has no message yet. End `messages` with one of the user's.");
      const answered = stretch ?? (await afterAnswers(lookupsIn(session), session, ask.continued.answered));
      return stream({ http, principal }, session, answered, ask);
    },
  );

  const resume = get(
    { ...STREAMED, path: `${CHAT}/stream`, summary: "Pick up the reply to a chat's last message" },
    async (input) => {
      const session = await ownChat(services, input.queries, input);
      const last = session && (await lookupsIn(session).last("user.message"));
      if (!last || (await endedPlainly(lookupsIn(session), session, last.seq))) return input.http.body(null, 204);
      return stream(input, session, await replayFrom(lookupsIn(session), session, last));
    },
  );

  const read = get(
    { path: CHAT, access: anyUser, summary: "Get a chat's messages, for useChat", response: history },
    async (input) => {
      const session = await ownChat(services, input.queries, input);
      if (!session) return { session_id: null, messages: [], has_more: false, running: false };
      const { exchanges, more } = await readHistory(lookupsIn(session), session.tenant_id, session.last_seq);
      const running = isRunning(session);
      return { session_id: session.id, messages: uiMessages(session.id, exchanges), has_more: more, running };
    },
  );
  return [send, resume, read, stopRoute(services, "/v1/ai-sdk")];
}

/** For an answer that was taken before, or that comes too late: what followed the end of its wait. */
async function afterAnswers({ queries }: Lookups, session: Session, answered: ToolPart | undefined): Promise<Stretch> {
  const { id: session_id, last_seq } = session;
  const ran = queries
    .selectFrom("calls")
    .select("event_id")
    .where((row) => row.and({ session_id, id: answered?.toolCallId ?? "" }));
  const use =
    answered?.state === "approval-responded" ? answered.approval?.id : (await ran.executeTakeFirst())?.event_id;
  const ended = queries
    .selectFrom("events")
    .select("seq")
    .where("session_id", "=", session_id)
    .where(hasField("body", ["tool_use_id", "mcp_tool_use_id", "custom_tool_use_id"], use ?? ""));
  const first = use && (await ended.orderBy("seq").limit(1).executeTakeFirst());
  return first
    ? { after: first.seq - 1, replaysTo: 0, endsAt: endOf(session) }
    : { after: last_seq, replaysTo: 0, endsAt: last_seq };
}

/** Whether a message has had one turn and nothing else, so that its own stream has said all there is. */
async function endedPlainly({ queries }: Lookups, session: Session, seq: number): Promise<boolean> {
  if (isRunning(session) || session.turn || session.background || session.handed_off) return false;
  const marks = await queries
    .selectFrom("events")
    .select("seq")
    .where("session_id", "=", session.id)
    .where("seq", ">", seq)
    .where("type", "in", ["session.status_idle", "session.updated"])
    .limit(2)
    .execute();
  return marks.length < 2;
}
