import { type ReactNode, useRef, useState } from "react";
import { post } from "../api/client.ts";
import type { Me, Session } from "../api/types.ts";
import { useGet, useList } from "../api/use-data.ts";
import { relative } from "../format.ts";
import { Choice } from "../parts/form.tsx";
import { Empty, Loaded, PageHead } from "../parts/states.tsx";
import { Composer, type Draft } from "./composer.tsx";
import { Conversation } from "./conversation.tsx";
import { sendDraft } from "./send-draft.ts";

const TITLE_CHARS = 80;

export function OpenChat({ id }: { id: string }): ReactNode {
  const session = useGet<Session>(`sessions/${encodeURIComponent(id)}`).value;
  return (
    <div className="chat">
      <PageHead title={session?.title ?? "Chat"}>
        <a className="button" href={`#/sessions/${id}`}>
          Timeline
        </a>
        <a className="button" href="#/chat">
          New chat
        </a>
      </PageHead>
      <Conversation key={id} id={id} archived={Boolean(session?.archived_at)} />
    </div>
  );
}

export function NewChat({ me }: { me: Me }): ReactNode {
  const [agentId, setAgentId] = useState(me.agents[0]?.id ?? "");
  const recent = useList<Session>("sessions?limit=6");
  const agent = me.agents.find(({ id }) => id === agentId);
  // A message that is refused and sent again goes to the same session.
  const made = useRef<Session>(undefined);
  const start = async (draft: Draft): Promise<void> => {
    const title = [...(draft.text.trim().split("\n")[0] || (draft.files[0]?.filename ?? ""))]
      .slice(0, TITLE_CHARS)
      .join("");
    if (made.current?.agent.id !== agentId)
      made.current = await post<Session>("sessions", { agent: agentId, title }, `${draft.key} ${agentId}`);
    const { id } = made.current;
    await sendDraft(id, draft);
    location.hash = `#/chat/${id}`;
  };
  return (
    <div className="page narrow">
      <PageHead title="New chat">
        {me.agents.length > 1 && (
          <Choice
            label="Agent"
            value={agentId}
            onChange={setAgentId}
            options={me.agents.map(({ id, name }) => [id, name])}
          />
        )}
      </PageHead>
      {agent ? (
        <div className="welcome stack">
          <h2>Talk to {agent.name}</h2>
          {agent.description && <p>{agent.description}</p>}
          <Composer name="new" send={start} />
        </div>
      ) : (
        <Empty title="There is no agent yet">The operator adds them in the config file.</Empty>
      )}
      <Loaded data={recent}>
        {(sessions) =>
          sessions.length > 0 && (
            <nav className="card links" aria-label="Recent chats">
              {sessions.map(({ id, title, agent: { name }, user, updated_at }) => (
                <a key={id} href={`#/chat/${id}`}>
                  <span>{title ?? name}</span>
                  <small>
                    {user !== me.user && `${user} · `}
                    {relative(updated_at)}
                  </small>
                </a>
              ))}
            </nav>
          )
        }
      </Loaded>
    </div>
  );
}
