import type { ReactNode } from "react";
import { OUTCOMES } from "../../../src/clients/outcomes.ts";
import { post, remove } from "../api/client.ts";
import type { Session } from "../api/types.ts";
import { useGet } from "../api/use-data.ts";
import { useEvents } from "../api/use-events.ts";
import { duration, usd } from "../format.ts";
import { useHandoff } from "../handoffs/handoff.ts";
import { StepIn } from "../handoffs/step-in.tsx";
import { ActionButton } from "../parts/form.tsx";
import { go } from "../parts/place.ts";
import { Empty, Loaded, Loading, PageHead, Problem } from "../parts/states.tsx";
import { OutcomeNotice } from "./outcome.tsx";
import { Outputs } from "./outputs.tsx";
import { StepTable } from "./step-table.tsx";
import { stepsIn } from "./steps.ts";
import { Threads } from "./threads.tsx";

export function Timeline({ id }: { id: string }): ReactNode {
  const path = `sessions/${encodeURIComponent(id)}`;
  const session = useGet<Session>(path, 5000);
  const { events, error } = useEvents(id);
  const steps = stepsIn(events ?? []);
  const handoff = useHandoff(id, events).value;
  return (
    <div className="page">
      <PageHead title={session.value?.title ?? "Session"}>
        <StepIn handoff={handoff} />
        <a className="button" href={`#/chat/${id}`}>
          Open chat
        </a>
        <ActionButton act={async () => go(`chat/${(await post<Session>(`${path}/fork`)).id}`)}>Fork</ActionButton>
        <ActionButton sure="Delete this session with its files?" act={() => remove(path).then(() => go("sessions"))}>
          Delete
        </ActionButton>
      </PageHead>
      <Loaded data={session}>
        {({ user, agent, status, stats, budget, last_outcome, archived_at }) => (
          <>
            <OutcomeNotice outcome={last_outcome} />
            <dl className="stats">
              {Object.entries({
                User: user,
                Agent: agent.name,
                Status: archived_at ? "archived" : status,
                ...(last_outcome && { Outcome: OUTCOMES[last_outcome][0] }),
                "Running time": duration((stats.active_seconds ?? 0) * 1000),
                Cost: usd(steps.reduce((sum, { cost }) => sum + (cost ?? 0), 0)),
                ...(budget && { Budget: usd(Number(budget.max_list_cost.amount) / 100) }),
              }).map(([name, value]) => (
                <div key={name} className="card">
                  <dt>{name}</dt>
                  <dd>{value}</dd>
                </div>
              ))}
            </dl>
          </>
        )}
      </Loaded>
      {events && (
        <Outputs sessionId={id} version={events.filter(({ type }) => type === "session.status_idle").length} />
      )}
      {!session.error && <Problem error={error} />}
      {!events && !error && !session.error && <Loading />}
      {events && steps.length === 0 && <Empty title="Nothing has happened yet" />}
      {steps.length > 0 && (
        <Threads sessionId={id} events={events ?? []}>
          <StepTable sessionId={id} steps={steps} />
        </Threads>
      )}
    </div>
  );
}
