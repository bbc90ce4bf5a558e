import { type ReactNode, useState } from "react";
import { post } from "../api/client.ts";
import type { Input } from "../api/types.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, visible } from "../format.ts";
import { CallInput } from "../parts/call-input.tsx";
import { ActionButton, Choice, Field } from "../parts/form.tsx";
import { usePlaceState } from "../parts/place.ts";
import { Badge, Empty, Loaded, PageHead } from "../parts/states.tsx";
import { More } from "../parts/table.tsx";

interface UnknownCall {
  id: string;
  session_id: string;
  user: string;
  server: string;
  tool: string;
  input: Input | null;
  outcome: string | null;
  note: string | null;
  resolved_by: string | null;
  started_at: string;
}

const STATUSES = { open: "Unknown", resolved: "Resolved" };

export function Outcomes(): ReactNode {
  const [status, setStatus] = usePlaceState("status", "open");
  const list = useList<UnknownCall>(`unknown_calls?status=${status}`);
  return (
    <div className="page narrow">
      <PageHead title="Outcomes">
        <Choice
          label="Show"
          value={status}
          onChange={(name) => setStatus(() => name)}
          options={Object.entries(STATUSES)}
        />
      </PageHead>
      <Loaded data={list}>
        {(calls) =>
          calls.length === 0 ? (
            <Empty title="Nothing to show">A call that is cut off, and may have had its effect, is listed here.</Empty>
          ) : (
            calls.map((call) => <CallToResolve key={call.id} listed={call} />)
          )
        }
      </Loaded>
      <More list={list} />
    </div>
  );
}

function CallToResolve({ listed }: { listed: UnknownCall }): ReactNode {
  const [{ id, session_id, user, server, tool, input, outcome, note, resolved_by, started_at }, setCall] =
    useState(listed);
  const [typed, setTyped] = useState("");
  const resolve = (found: string) => async (): Promise<void> =>
    setCall(await post(`unknown_calls/${id}`, { outcome: found, note: typed }));
  return (
    <article className="card stack" aria-label={`${tool} for ${user}`}>
      <header>
        <div className="row spread">
          <h2>
            {tool} for {user}
          </h2>
          <Badge>{outcome ?? "unknown"}</Badge>
        </div>
        <small>
          {dateTime(started_at)}, in <a href={`#/sessions/${session_id}`}>this session</a>. The tool knows it as{" "}
          <code>{id}</code>
        </small>
      </header>
      {input ? (
        <CallInput builtin={server === "builtin" ? tool : undefined} input={input} />
      ) : (
        <p>Its input was erased.</p>
      )}
      {outcome ? (
        <p role="status">
          Recorded by {resolved_by}
          {note && `: ${visible(note)}`}
        </p>
      ) : (
        <>
          <Field
            label="Note, which the agent is told and its user can read"
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
          <div className="row actions">
            <ActionButton
              sure={`Record that this ${tool} had its effect? This cannot be changed.`}
              act={resolve("succeeded")}
            >
              It happened
            </ActionButton>
            <ActionButton
              sure={`Record that this ${tool} had no effect, and give its allowances back? This cannot be changed.`}
              act={resolve("failed")}
            >
              It did not happen
            </ActionButton>
          </div>
        </>
      )}
    </article>
  );
}
