import type { ReactNode } from "react";
import { withQuery } from "../api/client.ts";
import type { Me, Session } from "../api/types.ts";
import { useList } from "../api/use-data.ts";
import { relative } from "../format.ts";
import { useSearch } from "../parts/search.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { More } from "../parts/table.tsx";

/** A person's own conversations, the last active first. */
export function PastChats({ me }: { me: Me }): ReactNode {
  const [search, box] = useSearch("Search your chats");
  const list = useList<Session>(
    withQuery("sessions", {
      limit: 10,
      order_by: "updated_at",
      user: me.user ?? undefined,
      ...(search && { search, include_archived: "true" }),
    }),
  );
  return (
    <section className="stack">
      {box}
      <Loaded data={list}>
        {(sessions) =>
          sessions.length === 0 ? (
            search && <Empty title="No chat has those words" />
          ) : (
            <nav className="card links" aria-label="Your chats">
              {sessions.map(({ id, title, agent, updated_at }) => (
                <a key={id} href={`#/chat/${id}`}>
                  <span dir="auto">{title || agent.name}</span>
                  <small>
                    {me.agents.length > 1 && `${agent.name} · `}
                    {relative(updated_at)}
                  </small>
                </a>
              ))}
            </nav>
          )
        }
      </Loaded>
      <More list={list} />
    </section>
  );
}
