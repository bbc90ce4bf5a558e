import type { ReactNode } from "react";
import { standingOf } from "../../../src/clients/standing.ts";
import { post } from "../api/client.ts";
import { forCustomer } from "../api/errors.ts";
import type { Session } from "../api/types.ts";
import { useGet } from "../api/use-data.ts";
import { useEvents } from "../api/use-events.ts";
import { HandoffBar } from "../handoffs/bar.tsx";
import { Offline, PageHead, Problem } from "../parts/states.tsx";
import { Outputs } from "../sessions/outputs.tsx";
import { callsIn, holdsTurn } from "./calls.ts";
import { Composer } from "./composer.tsx";
import { clearSent, type Draft } from "./draft.ts";
import { hasFileTools } from "./readable.ts";
import { sendDraft } from "./send-draft.ts";
import { Thread } from "./thread.tsx";

export function OpenChat({ id }: { id: string }): ReactNode {
  const path = `sessions/${encodeURIComponent(id)}`;
  const session = useGet<Session>(path).value;
  const log = useEvents(id);
  const { events = [], offline, error } = log;
  const archived = Boolean(session?.archived_at);
  const over = archived || events.at(-1)?.type === "session.status_terminated";
  const idles = events.filter(({ type }) => type === "session.status_idle").length;

  const send = async (draft: Draft): Promise<void> => {
    await sendDraft(id, draft);
    clearSent(id, draft);
  };
  const stop = async (): Promise<void> => {
    const waiting = new Set([...callsIn(events).values()].filter(holdsTurn).map(({ name }) => name));
    if (waiting.size > 0 && !confirm(`Stopping also cancels what is waiting: ${[...waiting].join(", ")}. Stop anyway?`))
      return;
    await post(`${path}/events`, { events: [{ type: "user.interrupt" }] });
  };
  return (
    <div className="chat">
      <PageHead title={session?.title || "Chat"} subtitle={session && `with ${session.agent.name}`}>
        <a className="button" href={`#/sessions/${id}`}>
          Timeline
        </a>
        <a className="button" href="#/chat">
          New chat
        </a>
      </PageHead>
      <Thread log={log} over={over}>
        {log.events && <Outputs sessionId={id} version={idles} />}
        {archived && <p className="notice">This session is archived, and takes no more messages.</p>}
        <Problem error={forCustomer(error)} />
      </Thread>
      {!error && !over && (
        <footer className="stack">
          <HandoffBar id={id} events={events} />
          <Composer
            name={id}
            send={send}
            stop={standingOf(events).open.length > 0 ? stop : undefined}
            files={{ fileTools: session && hasFileTools(session) }}
            notice={offline && <Offline />}
          />
        </footer>
      )}
    </div>
  );
}
