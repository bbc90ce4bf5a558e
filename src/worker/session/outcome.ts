// What becomes of a turn once no process works on it.
import { StorageFault } from "../../db/blobs/backends.ts";
import { unlessLate } from "../../db/deadline.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Turn } from "../../db/tables/sessions.ts";
import { closeCalls } from "../../gate/ledger/close-calls.ts";
import { openCalls } from "../../gate/ledger/ledger.ts";
import { withOutput } from "../../gate/ledger/output.ts";
import { type Plan, withRetry } from "../../sessions/dispatch/lease.ts";
import type { McpError, SessionError } from "../../sessions/log/events.ts";
import { inlineAttachments, withoutAttachments } from "../../sessions/messages/attachments.ts";
import { endTurn } from "../../sessions/state/end-turn.ts";
import { type Ending, failure } from "../../sessions/state/ending.ts";
import { McpServerDown } from "../agent/mcp-tools.ts";
import type { SessionProcess } from "../process/session-process.ts";
import type { Halt } from "../turn/work.ts";
import type { HeldSession } from "./held-session.ts";
import { readOpening } from "./prompt.ts";
import { abandonTurn } from "./recovery.ts";
import { pauseAfter, RETRY } from "./retries.ts";

/** How long a turn that will not run waits for its message's files, to keep them in the conversation. */
const FILES_MS = 2000;
/** Between turns, a long-running process that uses more than this share of its cap on memory is replaced. */
const RECYCLE_SHARE = 0.75;
const NO_FILES = {
  type: "unknown_error",
  message: "The session's stored files, or those of its message, cannot be read. The server's log has the cause.",
} as const;

/** For a turn that could not be prepared. A fault outside is no verdict on it: it is tried again, with no process meanwhile. */
export async function haltOf({ context, lease }: HeldSession, turn: Turn, cause: unknown): Promise<Halt> {
  if (cause instanceof Refusal && cause.kind !== "unavailable")
    return { why: "failed", ending: failure(cause.message) };
  const fault = faultOutside(cause);
  if (!fault) return { why: "crashed", cause };
  context.fault("prepare_turn", cause);

  const atStake = (await openCalls(context.db.queries, lease.session.id, turn.id)).length > 0;
  const attempts = (turn.retries ?? 0) + 1;
  if (attempts >= (atStake ? RETRY.attemptsWithCalls : RETRY.attempts)) {
    const message = `${fault.message} The turn was given up after ${attempts} attempts. Send the message again later.`;
    const error = { ...fault, message, retry_status: { type: "exhausted" } } as const;
    return { why: "failed", ending: { stop: { type: "retries_exhausted" }, error } };
  }
  const ms = pauseAfter(attempts);
  const message = `${fault.message} The turn will be tried again.`;
  return {
    why: "delayed",
    delay: { ms, counts: "retries", error: { ...fault, message, retry_status: { type: "retrying" } } },
  };
}

/** What to tell clients of a fault that may pass. */
function faultOutside(cause: unknown): Omit<McpError, "retry_status"> | Omit<SessionError, "retry_status"> | undefined {
  if (cause instanceof McpServerDown) return cause.report;
  if (cause instanceof Refusal) return { type: "unknown_error", message: cause.message };
  return cause instanceof StorageFault ? NO_FILES : undefined;
}

export async function recordHalt(held: HeldSession, turn: Turn, halt: Halt): Promise<void> {
  const { lease, keeper } = held;
  if (halt.why === "ended") return complete(held, turn, halt);
  await keeper.stop();
  if (halt.why === "failed") await abandon(held, turn, halt.ending);
  else if (halt.why === "delayed") await lease.change({ type: "delay", delay: halt.delay });
  else if (halt.why === "crashed") await lease.change({ type: "crash" });
}

/** Ends a turn that no process will finish. */
export async function abandon({ context, lease, keeper }: HeldSession, turn: Turn, ending: Ending): Promise<void> {
  const { db, blobs, audit, fault } = context;
  await keeper.stop();
  const message = await readOpening(db.queries, lease.session.id, turn, (await lease.message(turn.eventId)).message);
  const inlined = inlineAttachments(blobs, lease.session, message).catch((error: unknown) =>
    fault("prepare_turn", error),
  );
  const prompt = { uuid: turn.id, content: (await unlessLate(FILES_MS, inlined)) ?? withoutAttachments(message) };
  await lease.write((tx, session) => abandonTurn({ tx, audit }, db.boss, session, turn, prompt, ending));
}

/** Ends a turn that its process has finished. */
async function complete(held: HeldSession, turn: Turn, halt: Halt & { why: "ended" }): Promise<void> {
  const { context, lease, keeper } = held;
  const { db, audit, log } = context;
  const { id, lifecycle } = lease.session;
  const ending = halt.interrupted
    ? halt.ending
    : await withOutput({ queries: db.queries, log }, halt.agent, id, turn.id, halt.ending);
  const spent = lifecycle === "ephemeral" || (lifecycle === "long-running" && (await isSwollen(keeper.process)));

  const failed = (): void => context.metrics.mirrorFailures.inc();
  // A commit can fail after it took effect, and by then the next turn may be open.
  const end: Plan = ({ session, inbox }) =>
    session.turn?.id === turn.id ? { changes: [{ type: "end", ending, inbox }] } : {};
  if (halt.settled && !spent) return withRetry(() => lease.commit(end, { withTranscript: true }), failed);

  // The end clears the journal, so the transcript must be whole by then.
  await withRetry(lease.flush, failed);
  if (spent) await keeper.stop();
  await lease.writeWithRetry(async (tx, session) => {
    if (session.turn?.id !== turn.id) return;
    await closeCalls({ tx, audit }, id, turn.id, "ends");
    await endTurn(tx, db.boss, session, ending);
  });
}

async function isSwollen(process: SessionProcess | undefined): Promise<boolean> {
  return process !== undefined && (await process.memory()) > RECYCLE_SHARE * process.agent.caps.memory;
}
