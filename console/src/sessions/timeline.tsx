import type { ReactNode } from "react";
import { textIn } from "../../../src/clients/content.ts";
import { noteIn, refusalIn } from "../../../src/clients/status-text.ts";
import { post, remove } from "../api/client.ts";
import type { Session, SessionEvent } from "../api/types.ts";
import { useGet } from "../api/use-data.ts";
import { useEvents } from "../api/use-events.ts";
import { callsIn } from "../chat/calls.ts";
import { duration, shown, usd } from "../format.ts";
import { ActionButton } from "../parts/form.tsx";
import { Badge, Empty, Loaded, Loading, PageHead, Problem } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { Outputs } from "./outputs.tsx";

interface Step {
  id: string;
  at: string | null | undefined;
  kind: "message" | "note" | "model" | "tool" | "error";
  name: string;
  detail: string;
  state?: string | undefined;
  ms?: number | undefined;
  cost?: number | null | undefined;
}

const between = (from: string, to: string | null | undefined): number | undefined =>
  to ? Date.parse(to) - Date.parse(from) : undefined;

function stepsIn(events: readonly SessionEvent[]): Step[] {
  const calls = callsIn(events);
  const ends = new Map(
    events.flatMap((event) =>
      event.type === "span.model_request_end" ? [[event.model_request_start_id, event] as const] : [],
    ),
  );
  return events.flatMap((event): Step[] => {
    const [base, call, end] = [{ id: event.id, at: event.processed_at }, calls.get(event.id), ends.get(event.id)];
    if (call)
      return [
        {
          ...base,
          kind: "tool",
          name: call.tool,
          detail: shown(JSON.stringify({ ...call.input, ...call.decision?.edits })),
          state: call.state,
          ms: between(call.began, call.ended),
        },
      ];
    if (event.type === "user.message" || event.type === "agent.message")
      return [{ ...base, kind: "message", name: event.actor ?? "agent", detail: textIn(event.content) }];
    if (event.type === "session.error") return [{ ...base, kind: "error", name: "error", detail: event.error.message }];
    if (noteIn(event)) return [{ ...base, kind: "note", name: "note", detail: shown(noteIn(event)) }];
    const refusal = event.type === "session.status_idle" && refusalIn(event);
    if (refusal) return [{ ...base, kind: "error", name: "refusal", detail: refusal }];
    if (event.type !== "span.model_request_start") return [];
    const usage = end?.model_usage;
    const detail = usage
      ? `${(usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens).toLocaleString()} tokens in, ${usage.output_tokens.toLocaleString()} out`
      : "";
    return [
      {
        ...base,
        kind: "model",
        name: end?.model ?? "model",
        detail,
        state: end?.is_error ? "failed" : undefined,
        ms: between(event.processed_at, end?.processed_at),
        cost: end?.cost_usd,
      },
    ];
  });
}

export function Timeline({ id }: { id: string }): ReactNode {
  const path = `sessions/${encodeURIComponent(id)}`;
  const session = useGet<Session>(path, 5000);
  const { events, error } = useEvents(id);
  const steps = stepsIn(events ?? []);
  const longest = steps.reduce((most, { ms = 0 }) => Math.max(most, ms), 1);
  const go = (hash: string): void => location.assign(`#/${hash}`);
  return (
    <div className="page">
      <PageHead title={session.value?.title ?? "Session"}>
        <a className="button" href={`#/chat/${id}`}>
          Open chat
        </a>
        <ActionButton act={async () => go(`chat/${(await post<Session>(`${path}/fork`)).id}`)}>Fork</ActionButton>
        <ActionButton sure="Delete this session with its files?" act={() => remove(path).then(() => go("sessions"))}>
          Delete
        </ActionButton>
      </PageHead>
      <Loaded data={session}>
        {({ user, agent, status, stats }) => (
          <dl className="stats">
            {Object.entries({
              User: user,
              Agent: agent.name,
              Status: status,
              "Running time": duration((stats.active_seconds ?? 0) * 1000),
              Cost: usd(steps.reduce((sum, { cost }) => sum + (cost ?? 0), 0)),
            }).map(([name, value]) => (
              <div key={name} className="card">
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ))}
          </dl>
        )}
      </Loaded>
      {events && (
        <Outputs sessionId={id} version={events.filter(({ type }) => type === "session.status_idle").length} />
      )}
      {!session.error && <Problem error={error} />}
      {!events && !error && !session.error && <Loading />}
      {events && steps.length === 0 && <Empty title="Nothing has happened yet" />}
      {steps.length > 0 && (
        <Table
          rows={steps}
          keyOf={(step) => step.id}
          columns={{
            Time: ({ at }) => <time>{at ? new Date(at).toLocaleTimeString() : "queued"}</time>,
            Step: ({ kind, name, state }) => (
              <span className={`step ${kind}`}>
                {name} {state && <Badge>{state}</Badge>}
              </span>
            ),
            Detail: ({ detail, kind }) => (
              <span className={kind === "note" ? "clamp aside progress" : "clamp"} title={detail.slice(0, 2000)}>
                {detail.slice(0, 300)}
              </span>
            ),
            "#Duration": ({ ms, kind }) =>
              ms !== undefined && (
                <span className="timing">
                  {duration(ms)}
                  <span className={`bar step ${kind}`} style={{ width: `${Math.max(2, (100 * ms) / longest)}%` }} />
                </span>
              ),
            "#Cost": ({ cost }) => (typeof cost === "number" ? usd(cost) : cost === null && "no price"),
          }}
        />
      )}
    </div>
  );
}
