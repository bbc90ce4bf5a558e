import { type ReactNode, useState } from "react";
import { withQuery } from "../api/client.ts";
import type { Me, Session } from "../api/types.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, usd } from "../format.ts";
import { Choice } from "../parts/form.tsx";
import { Badge, Empty, PageHead } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";

const REFRESH_MS = 10_000;

export function Sessions({ me }: { me: Me }): ReactNode {
  const [agent, setAgent] = useState("");
  const [status, setStatus] = useState("");
  const filter = status === "archived" ? { include_archived: "true" } : { "statuses[]": status };
  const list = useList<Session>(withQuery("sessions", { limit: 50, agent_id: agent, ...filter }), REFRESH_MS);
  return (
    <div className="page">
      <PageHead title="Sessions">
        <Choice
          label="Agent"
          value={agent}
          onChange={setAgent}
          options={[["", "Any"], ...me.agents.map(({ id, name }): [string, string] => [id, name])]}
        />
        <Choice
          label="Status"
          value={status}
          onChange={setStatus}
          options={[
            ["", "Any"],
            ["idle", "Idle"],
            ["running", "Running"],
            ["terminated", "Terminated"],
            ["archived", "Any, even archived"],
          ]}
        />
      </PageHead>
      <ListTable
        list={list}
        empty={
          <Empty title="No sessions here">
            {agent || status ? "Try other filters." : <a href="#/chat">Start a chat</a>}
          </Empty>
        }
        columns={{
          Session: ({ id, title }) => <a href={`#/sessions/${id}`}>{title ?? id.slice(0, 13)}</a>,
          User: ({ user }) => user,
          Agent: (session) => session.agent.name,
          Status: (session) => <Badge>{session.archived_at ? "archived" : session.status}</Badge>,
          Started: ({ created_at }) => dateTime(created_at),
          "#Cost": ({ usage }) => usd(Number(usage.list_cost?.amount ?? 0) / 100),
        }}
      />
    </div>
  );
}
