import { type ReactNode, useRef } from "react";
import { post } from "../api/client.ts";
import type { Me, Session } from "../api/types.ts";
import { useLoad } from "../api/use-data.ts";
import { Choice } from "../parts/form.tsx";
import { go } from "../parts/place.ts";
import { Empty, PageHead } from "../parts/states.tsx";
import { useKept } from "../parts/use-kept.ts";
import { Composer } from "./composer.tsx";
import { clearSent, type Draft, useDraft } from "./draft.ts";
import { PastChats } from "./past-chats.tsx";
import { hasFileTools, placed } from "./readable.ts";
import { sendDraft } from "./send-draft.ts";

const DRAFT = "new";
const TITLE_CHARS = 80;

const titleFrom = (text: string): string => [...(text.trim().split("\n")[0] ?? "")].slice(0, TITLE_CHARS).join("");

export function NewChat({ me }: { me: Me }): ReactNode {
  const [chosen, choose] = useKept("agent", "");
  const agent = me.agents.find(({ id }) => id === chosen) ?? me.agents[0];
  return (
    <div className="page narrow">
      <PageHead title="New chat">
        {agent && me.agents.length > 1 && (
          <Choice
            label="Agent"
            value={agent.id}
            onChange={(id) => choose(() => id)}
            options={me.agents.map(({ id, name }) => [id, name])}
          />
        )}
      </PageHead>
      {agent ? (
        <Welcome agent={agent} />
      ) : (
        <Empty title="There is no agent yet">The operator adds them in the config file.</Empty>
      )}
      <PastChats me={me} />
    </div>
  );
}

function Welcome({ agent }: { agent: Me["agents"][number] }): ReactNode {
  const view = useRef<HTMLDivElement>(null);
  // A message that is refused and sent again goes to the same session.
  const made = useRef(new Map<string, Session>());
  const open = async (title: string, key: string): Promise<Session> => {
    const session =
      made.current.get(agent.id) ?? (await post<Session>("sessions", { agent: agent.id, title }, `${key} ${agent.id}`));
    made.current.set(agent.id, session);
    return session;
  };
  // Only a session tells a customer what tools its agent has, so a file that would need them opens it early.
  const unread = placed(useDraft(DRAFT).files).find(({ fault }) => fault)?.file;
  const fileTools = useLoad(`${agent.id} ${unread?.id}`, async () =>
    unread ? hasFileTools(await open(titleFrom(unread.filename), unread.id)) : undefined,
  ).value;
  const start = async (draft: Draft): Promise<void> => {
    const title = titleFrom(draft.text) || titleFrom(draft.files[0]?.filename ?? "");
    const session = await (unread ? open(titleFrom(unread.filename), unread.id) : open(title, draft.key));
    if (session.title !== title) await post(`sessions/${session.id}`, { title });
    await sendDraft(session.id, draft);
    // Someone who has gone to another page meanwhile stays there.
    clearSent(DRAFT, draft, view.current ? session.id : DRAFT);
    if (view.current) go(`chat/${session.id}`);
  };
  return (
    <div className="welcome stack" ref={view}>
      <h2>Talk to {agent.name}</h2>
      {agent.description && <p>{agent.description}</p>}
      <Composer name={DRAFT} send={start} files={{ fileTools }} />
    </div>
  );
}
