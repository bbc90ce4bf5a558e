import type { Queries } from "../../db/database.ts";
import { openClientCalls } from "../../gate/ledger/client-calls.ts";
import type { Session } from "../../sessions/session.ts";
import { accept } from "../chat/accept.ts";
import { type AgUiEvent, RunEvents } from "../chat/ag-ui/events.ts";
import { agUiMessages } from "../chat/ag-ui/messages.ts";
import { editsACall, readRunInput, runInput } from "../chat/ag-ui/request.ts";
import { isOwnApproval, openApprovals } from "../chat/answers.ts";
import { CHAT_BODY } from "../chat/ask.ts";
import { ownChat, STREAMED, stopRoute, streamReply } from "../chat/chat-routes.ts";
import { readHistory } from "../chat/history.ts";
import { Lookups, type UseEvent } from "../chat/lookups.ts";
import { sse } from "../chat/parts.ts";
import { Reply } from "../chat/reply.ts";
import { endOf, type Protocol } from "../chat/reply-stream.ts";
import { jsonBody } from "../json-body.ts";
import type { Receiver } from "../receive.ts";
import { postAndStream, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import type { OpenStreams } from "../stream/open-streams.ts";

const frame = (event: AgUiEvent): string => sse(event);

export function agUiRoutes(services: Services, receiver: Receiver, streams: OpenStreams): Route[] {
  const { queries } = services.db;
  const run = postAndStream(
    {
      ...STREAMED,
      path: "/v1/ag-ui/{agent}",
      summary: "Run an agent by AG-UI",
      body: jsonBody(runInput, undefined, editsACall, CHAT_BODY),
    },
    async ({ principal, params: { agent }, body, http, mayWrite }) => {
      const [ask, ids] = [readRunInput(body), { threadId: body.threadId, runId: body.runId }];
      const { session, added, stretch } = await accept(services, receiver, { sender: principal, agent, ask, mayWrite });
      const started = frame({ type: "RUN_STARTED", ...ids, metadata: { session_id: session?.id ?? null } });
      if (!session) {
        await ownChat(services, queries, { principal, params: { agent, chat_id: ask.chat } });
        return http.body(started + frame({ type: "RUN_FINISHED", ...ids }), 200, {
          "content-type": STREAMED.mediaType,
        });
      }

      const [lookups, events, tenant] = [
        new Lookups(queries, session.id, services.basePath),
        new RunEvents(ids),
        session.tenant_id,
      ];
      const snapshot = async (seq: number): Promise<string> =>
        frame({
          type: "MESSAGES_SNAPSHOT",
          messages: agUiMessages((await readHistory(lookups, tenant, seq)).exchanges),
        });
      const protocol: Protocol = {
        opening: started,
        write: (parts) => parts.flatMap((part) => events.of(part).map(frame)).join(""),
        snapshot,
        // A client adds a text that it hears again to the one that it has. So what is no news comes as a snapshot.
        catchesUp: !added,
      };
      const reply = new Reply(lookups, ask.results);
      // Each run's end names all that is open, since the client forgets the interrupts of the run before.
      const mayHaveOpen = session.background || !(added && stretch?.message);
      for (const id of mayHaveOpen ? await openOwnCalls(queries, session) : [])
        reply.calls.begin((await lookups.event<UseEvent>(id)) as UseEvent);
      const fromNow = { after: session.last_seq, replaysTo: 0, endsAt: endOf(session) };
      return streamReply(streams, { http, principal }, session, {
        reply,
        protocol,
        stretch: (added && stretch) || fromNow,
      });
    },
  );
  return [run, stopRoute(services, "/v1/ag-ui")];
}

/** The tool-use events that wait for the session's own user. */
async function openOwnCalls(queries: Queries, session: Session): Promise<string[]> {
  const approvals = (await openApprovals(queries, session)).filter(isOwnApproval);
  return [
    ...approvals.map(({ id }) => id),
    ...(await openClientCalls(queries, session.id)).map(({ event_id }) => event_id as string),
  ];
}
