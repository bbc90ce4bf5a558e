import type { BetaManagedAgentsSessionThread } from "@anthropic-ai/sdk/resources/beta/sessions/threads/threads";
import { z } from "@hono/zod-openapi";
import type { Principal } from "../../db/tables/tenants.ts";
import type { Counts } from "../../db/tables/threads.ts";
import type { Session } from "../../sessions/session.ts";
import { usageTotals } from "../../sessions/spend/usage-totals.ts";
import { isClosed } from "../../sessions/state/phase.ts";
import { primaryThreadId, type Thread } from "../../sessions/threads/thread.ts";
import { wireThreadAgent } from "./agents.ts";
import { wireSession } from "./sessions.ts";

export const threadStatus = z.enum(["running", "idle", "rescheduling", "terminated"]);
type Status = z.output<typeof threadStatus>;

export const threadSchema = z
  .object({
    id: z.string(),
    type: z.literal("session_thread"),
    session_id: z.string(),
    parent_thread_id: z.string().nullable().describe("Null for the primary thread."),
    status: threadStatus,
    created_at: z.string(),
    updated_at: z.string(),
    archived_at: z.string().nullable(),
  })
  .openapi("Thread", { description: "Also has `agent`, `usage` and `stats`, as in the Managed Agents API." });

export const primaryStatus = (session: Session): Status => (isClosed(session) ? "terminated" : session.status);

/** The status of a session's other threads, by what their rows say. */
export function childStatuses(session: Session): Record<"archived" | "running" | "idle", Status> {
  if (isClosed(session)) return { archived: "terminated", running: "terminated", idle: "terminated" };
  return {
    archived: "terminated",
    running: session.status === "rescheduling" ? "rescheduling" : "running",
    idle: "idle",
  };
}

export function wirePrimaryThread(session: Session, counts: Counts, viewer: Principal): BetaManagedAgentsSessionThread {
  const { agent, stats, created_at, updated_at, archived_at } = wireSession(session, viewer);
  const { multiagent: _, ...own } = agent;
  return {
    id: primaryThreadId(session),
    type: "session_thread",
    session_id: session.id,
    parent_thread_id: null,
    workflow_run_id: null,
    agent: own,
    status: primaryStatus(session),
    usage: usageTotals({ ...counts, active_ms: session.active_ms }),
    stats,
    ...{ created_at, updated_at, archived_at },
  };
}

export function wireThread(session: Session, thread: Thread): BetaManagedAgentsSessionThread {
  const { agent, running_since, created_at, updated_at, archived_at } = thread;
  const status = childStatuses(session)[archived_at ? "archived" : running_since ? "running" : "idle"];
  const end = status === "terminated" ? (archived_at ?? session.updated_at).getTime() : Date.now();
  const active_ms = thread.active_ms + Math.max(0, end - (running_since?.getTime() ?? end));
  const usage = usageTotals({ ...thread, active_ms });
  const duration_seconds = Math.max(0, end - created_at.getTime()) / 1000;
  return {
    id: thread.id,
    type: "session_thread",
    session_id: session.id,
    parent_thread_id: primaryThreadId(session),
    workflow_run_id: null,
    agent: wireThreadAgent(agent),
    status,
    usage,
    stats: { active_seconds: usage.active_seconds, duration_seconds, startup_seconds: 0 },
    created_at: created_at.toISOString(),
    updated_at: updated_at.toISOString(),
    archived_at: archived_at?.toISOString() ?? null,
  };
}
