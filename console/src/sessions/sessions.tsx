import type { ReactNode } from "react";
import { OUTCOMES } from "../../../src/clients/outcomes.ts";
import { withQuery } from "../api/client.ts";
import type { Me, Session } from "../api/types.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, usd } from "../format.ts";
import { Choice } from "../parts/form.tsx";
import { usePlaceState } from "../parts/place.ts";
import { useSearch } from "../parts/search.tsx";
import { Badge, Empty, PageHead } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";
import { OutcomeBadge } from "./outcome.tsx";

const REFRESH_MS = 10_000;
const OUTCOME_CHOICES: [string, string][] = [
  ["", "Any"],
  ["failed tool_failed tool_unknown", "any failure"],
  ...Object.entries(OUTCOMES).map(([name, [label]]): [string, string] => [name, label]),
];

export function Sessions({ me }: { me: Me }): ReactNode {
  const [agent, setAgent] = usePlaceState("agent", "");
  const [status, setStatus] = usePlaceState("status", "");
  const [outcomes, setOutcomes] = usePlaceState("outcomes", "");
  const [user, setUser] = usePlaceState("user", "");
  const [search, box] = useSearch("Search titles and messages");
  const filter = status === "archived" ? { include_archived: "true" } : { "statuses[]": status };
  const list = useList<Session>(
    withQuery("sessions", {
      limit: 50,
      order_by: "updated_at",
      agent_id: agent,
      user,
      search,
      "last_outcomes[]": outcomes.split(" "),
      ...filter,
    }),
    search || outcomes ? undefined : REFRESH_MS,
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
            ["rescheduling", "Rescheduling"],
            ["terminated", "Terminated"],
            ["archived", "Any, even archived"],
          ]}
        />
        <Choice
          label="Outcome"
          value={outcomes}
          onChange={(names) => setOutcomes(() => names)}
          options={OUTCOME_CHOICES}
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
            {agent || status || outcomes || user || search ? "Try other filters." : <a href="#/chat">Start a chat</a>}
          </Empty>
        }
        columns={{
          Session: ({ id, title }) => <a href={`#/sessions/${id}`}>{title ?? id.slice(0, 13)}</a>,
          User: ({ user }) => user,
          Agent: (session) => session.agent.name,
          Status: (session) => <Badge>{session.archived_at ? "archived" : session.status}</Badge>,
          Outcome: ({ last_outcome }) => <OutcomeBadge outcome={last_outcome} />,
          "Last active": ({ updated_at }) => dateTime(updated_at),
          "#Cost": ({ usage }) => usd(Number(usage.list_cost?.amount ?? 0) / 100),
        }}
      />
    </div>
  );
}
