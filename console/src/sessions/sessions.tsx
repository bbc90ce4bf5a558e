import type { ReactNode } from "react";
import { withQuery } from "../api/client.ts";
import type { Me, Session } from "../api/types.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, usd } from "../format.ts";
import { Choice } from "../parts/form.tsx";
import { usePlaceState } from "../parts/place.ts";
import { useSearch } from "../parts/search.tsx";
import { Badge, Empty, PageHead } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";

const REFRESH_MS = 10_000;

export function Sessions({ me }: { me: Me }): ReactNode {
  const [agent, setAgent] = usePlaceState("agent", "");
  const [status, setStatus] = usePlaceState("status", "");
  const [user, setUser] = usePlaceState("user", "");
  const [search, box] = useSearch("Search titles and messages");
  const filter = status === "archived" ? { include_archived: "true" } : { "statuses[]": status };
  const list = useList<Session>(
    withQuery("sessions", { limit: 50, order_by: "updated_at", agent_id: agent, user, search, ...filter }),
    search ? undefined : REFRESH_MS,
  );
  return (
    <div className="page">
      <PageHead title="Sessions">
        <Choice
          label="Agent"
          value={agent}
          onChange={(id) => setAgent(() => id)}
          options={[["", "Any"], ...me.agents.map(({ id, name }): [string, string] => [id, name])]}
        />
        <Choice
          label="Status"
          value={status}
          onChange={(name) => setStatus(() => name)}
          options={[
            ["", "Any"],
            ["idle", "Idle"],
            ["running", "Running"],
            ["terminated", "Terminated"],
            ["archived", "Any, even archived"],
          ]}
        />
        {me.roles.includes("admin") && (
          <Choice
            label="Whose"
            value={user}
            onChange={(id) => setUser(() => id)}
            options={[
              ["", "Anyone's"],
              [me.user ?? "", "Mine"],
            ]}
          />
        )}
      </PageHead>
      {box}
      <ListTable
        list={list}
        empty={
          <Empty title="No sessions here">
            {agent || status || user || search ? "Try other filters." : <a href="#/chat">Start a chat</a>}
          </Empty>
        }
        columns={{
          Session: ({ id, title }) => <a href={`#/sessions/${id}`}>{title ?? id.slice(0, 13)}</a>,
          User: ({ user }) => user,
          Agent: (session) => session.agent.name,
          Status: (session) => <Badge>{session.archived_at ? "archived" : session.status}</Badge>,
          "Last active": ({ updated_at }) => dateTime(updated_at),
          "#Cost": ({ usage }) => usd(Number(usage.list_cost?.amount ?? 0) / 100),
        }}
      />
    </div>
  );
}
