// What the two protocols' routes share.
import { z } from "@hono/zod-openapi";
import { Definitions } from "../../agents/compute.ts";
import { tenantsAgent } from "../../agents/find.ts";
import type { Queries } from "../../db/database.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { stopTurn } from "../../gate/ledger/stop-turn.ts";
import { opensTurn, readInbox } from "../../sessions/log/inbox.ts";
import { chatKey, findChat, lockChat } from "../../sessions/manage/chats.ts";
import type { Session } from "../../sessions/session.ts";
import { phaseOf } from "../../sessions/state/phase.ts";
import { anyUser } from "../access.ts";
import type { Http } from "../context.ts";
import { jsonBody } from "../json-body.ts";
import { post, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import type { OpenStreams } from "../stream/open-streams.ts";
import type { Reply } from "./reply.ts";
import { type Protocol, replyStream, type Stretch } from "./reply-stream.ts";

export const STREAMED = {
  access: anyUser,
  response: z.object({ type: z.string() }),
  mediaType: "text/event-stream",
} as const;

export interface Named {
  principal: Principal;
  params: Record<"agent" | "chat_id", string>;
}

/** The caller's own chat of that name. A misspelt agent is refused, where it would pass for a chat with no messages. */
export async function ownChat(
  services: Services,
  queries: Queries,
  { principal, params }: Named,
): Promise<Session | undefined> {
  const session = await findChat(queries, chatKey(principal, params.agent, params.chat_id));
  if (session) return session;
  if (services.catalog.agents.has(params.agent))
    await new Definitions(services, principal).refuseUnavailable(params.agent);
  else await tenantsAgent(queries, principal.tenant, params.agent, undefined);
  return undefined;
}

export interface Streamer {
  http: Http;
  principal: Principal;
}

export function streamReply(
  streams: OpenStreams,
  { http, principal }: Streamer,
  { id: sessionId, turn }: Session,
  { reply, protocol, stretch }: { reply: Reply; protocol: Protocol; stretch: Stretch },
): Response {
  const dialect = replyStream(reply, protocol, stretch);
  const following = { sessionId, after: stretch.after, previews: ["agent.message"], midTurn: turn !== null, dialect };
  return streams.open(http, principal, { ...following, mayRead: http.var.stillValid });
}

/** A closed connection may only be a reload, so stopping takes a request. It never cancels what waits for somebody. */
export function stopRoute({ audit, db: { boss } }: Services, base: "/v1/ai-sdk" | "/v1/ag-ui"): Route {
  return post(
    {
      path: `${base}/{agent}/{chat_id}/stop`,
      access: anyUser,
      summary: "Stop the answer that is under way",
      body: jsonBody(z.looseObject({})),
      response: z.object({ stopped: z.boolean() }),
    },
    async ({ tx, principal, params }) => {
      const session = await lockChat(tx, chatKey(principal, params.agent, params.chat_id));
      const stopped =
        session !== undefined &&
        phaseOf(session) !== "waiting" &&
        (session.turn !== null || (await readInbox(tx, session.id)).some(opensTurn));
      if (stopped) await stopTurn({ tx, audit }, boss, session, principal);
      return { stopped };
    },
  );
}
