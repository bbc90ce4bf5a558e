import type { BetaManagedAgentsSessionThread as Thread } from "@anthropic-ai/sdk/resources/beta/sessions/threads/threads";
import type { ReactNode } from "react";
import { getAll, post } from "../api/client.ts";
import type { SessionEvent } from "../api/types.ts";
import { useLoad } from "../api/use-data.ts";
import { duration, shown, usd } from "../format.ts";
import { ActionButton } from "../parts/form.tsx";
import { usePlaceState } from "../parts/place.ts";
import { Badge, Loaded, Problem } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { StepTable } from "./step-table.tsx";
import { stepsIn, tokens } from "./steps.ts";

/** A browser has few connections, so a thread is polled while it runs, and only the session is streamed. */
const POLL_MS = 2000;

interface ThreadsProps {
  sessionId: string;
  events: readonly SessionEvent[];
  /** The session's own steps, which are its primary thread's. */
  children: ReactNode;
}

const nameOf = ({ agent }: Thread): string => shown("name" in agent ? agent.name : agent.type);

/** The threads of a session that has delegated, and the steps of the one that is chosen. */
export function Threads(props: ThreadsProps): ReactNode {
  return props.events.some(({ type }) => type === "session.thread_created") ? (
    <ThreadList {...props} />
  ) : (
    props.children
  );
}

function ThreadList({ sessionId, events, children }: ThreadsProps): ReactNode {
  const path = `sessions/${encodeURIComponent(sessionId)}`;
  const changes = events.filter(({ type }) => /^session\.(thread_)?status_/.test(type)).length;
  const load = (): Promise<Thread[]> => getAll(`${path}/threads?limit=100`);
  const { value: threads = [], error, reload } = useLoad(path, load, undefined, changes);
  const [chosenId, choose] = usePlaceState<string | null>("thread", null);
  const chosen = threads.find(({ id }) => id === chosenId) ?? threads[0];
  const waits = (thread: Thread): boolean => {
    const last = events.findLast(
      (event) =>
        event.type.startsWith("session.thread_status_") &&
        "session_thread_id" in event &&
        event.session_thread_id === thread.id,
    );
    return last?.type === "session.thread_status_idle" && last.stop_reason.type === "requires_action";
  };
  const stop = ({ id }: Thread): Promise<unknown> =>
    post(`${path}/events`, { events: [{ type: "user.interrupt", session_thread_id: id }] });

  return (
    <>
      <section className="stack" aria-label="Threads">
        <h2>Threads</h2>
        <Problem error={error} retry={reload} />
        <Table
          rows={threads}
          keyOf={({ id }) => id}
          columns={{
            Agent: (thread) => (
              <button type="button" aria-pressed={thread === chosen} onClick={() => choose(() => thread.id)}>
                <bdi>{nameOf(thread)}</bdi>
              </button>
            ),
            Status: (thread) => (
              <span className="row">
                <Badge>{waits(thread) ? "waiting" : thread.status}</Badge>
                {thread.parent_thread_id && (thread.status === "running" || waits(thread)) && (
                  <ActionButton sure={`Stop ${nameOf(thread)}? Its coordinator goes on.`} act={() => stop(thread)}>
                    Stop
                  </ActionButton>
                )}
              </span>
            ),
            Usage: ({ usage }) => usage && tokens(tokensRead(usage), usage.output_tokens ?? 0),
            "#Running time": ({ stats }) => duration((stats?.active_seconds ?? 0) * 1000),
            "#Cost, to the cent": ({ usage }) => usd(Number(usage?.list_cost?.amount ?? 0) / 100),
          }}
        />
      </section>
      {chosen && <h2>{chosen.parent_thread_id ? `Steps of ${nameOf(chosen)}` : "All steps"}</h2>}
      {chosen?.parent_thread_id ? <ThreadSteps path={path} thread={chosen} changes={changes} /> : children}
    </>
  );
}

function tokensRead({
  input_tokens = 0,
  cache_read_input_tokens = 0,
  cache_creation,
}: NonNullable<Thread["usage"]>): number {
  const { ephemeral_5m_input_tokens = 0, ephemeral_1h_input_tokens = 0 } = cache_creation ?? {};
  return input_tokens + cache_read_input_tokens + ephemeral_5m_input_tokens + ephemeral_1h_input_tokens;
}

function ThreadSteps({
  path,
  thread: { id, session_id, status },
  changes,
}: {
  path: string;
  thread: Thread;
  changes: number;
}): ReactNode {
  const load = (): Promise<SessionEvent[]> => getAll(`${path}/threads/${encodeURIComponent(id)}/events?limit=1000`);
  const events = useLoad(id, load, status === "running" ? POLL_MS : undefined, changes);
  return <Loaded data={events}>{(all) => <StepTable sessionId={session_id} steps={stepsIn(all)} />}</Loaded>;
}
