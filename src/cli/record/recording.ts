import type { BetaManagedAgentsSession } from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import type { LoggedEvent, Use } from "../../testing/event-log.ts";
import { Api, ApiError, pathOf, type Query } from "../api.ts";

const MAX_EVENTS = 20_000;
const PAGE = 1000;

export interface AuditRecord {
  action: string;
  actor: string;
  tool: string | null;
  rule?: string;
  roles?: string[];
  approval_id?: string;
}

/** All that the API tells of a session. What the keys at hand may not read is undefined. */
export interface Recording {
  session: BetaManagedAgentsSession & { user: string; team: string | null };
  events: LoggedEvent[];
  /** The events of each subagent's thread. */
  threads: LoggedEvent[][];
  me: { user: string; roles: string[]; tenant: { id: string } };
  handoffRole: string | null;
  vars: Record<string, string> | undefined;
  keys: { user: string; roles: string[] }[] | undefined;
  audit: AuditRecord[] | undefined;
}

export const escalationsOf = ({ audit = [] }: Recording, use: Use): AuditRecord[] =>
  audit.filter(({ action, approval_id }) => action === "approval.escalated" && approval_id === use.id);

export async function readRecording(id: string): Promise<Recording> {
  const api = new Api();
  const path = pathOf("sessions", id);
  const session = await api.get<Recording["session"]>(path);
  const me = await api.get<Recording["me"]>("me");
  if (/^agent_[0-9a-f]{32}$/.test(session.agent.id))
    throw new Error(
      `A tenant made this session's agent, ${session.agent.id}. Only an agent of the config can be recorded.`,
    );

  let left = MAX_EVENTS;
  const readEvents = async (of: string): Promise<LoggedEvent[]> => {
    const events = await api.list<LoggedEvent>(`${of}/events`, { limit: PAGE }, left + 1);
    left -= events.length;
    if (left < 0) throw new Error(`This session has over ${MAX_EVENTS} events, which is too many for one test.`);
    return events;
  };
  const events = await readEvents(path);
  const threads = [];
  for (const event of events)
    if (event.type === "session.thread_created")
      threads.push(await readEvents(`${path}/${pathOf("threads", event.session_thread_id)}`));

  const tenant = pathOf("tenants", me.tenant.id);
  const operator = new Api("operator");
  // An admin's own key comes first, since the operator's reading is written to the audit log.
  const asEither = async <Item>(list: string, query?: Query): Promise<Item[] | undefined> =>
    (await ifAllowed(api.list<Item>(`${tenant}/${list}`, query))) ??
    ifAllowed(operator.list<Item>(`${tenant}/${list}`, query));
  return {
    session,
    events,
    threads,
    me,
    handoffRole: (await ifAllowed(api.get<{ role: string | null }>(`${path}/handoff`)))?.role ?? null,
    vars: (await ifAllowed(operator.get<{ vars: Record<string, string> }>(tenant)))?.vars,
    keys: await asEither("keys"),
    audit: await asEither("audit", { session_id: session.id, order: "asc" }),
  };
}

function ifAllowed<Answer>(reading: Promise<Answer>): Promise<Answer | undefined> {
  return reading.catch((error: unknown) => {
    if (error instanceof ApiError && [401, 403, 404].includes(error.status)) return undefined;
    throw error;
  });
}
