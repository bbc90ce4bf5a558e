// All that a turn needs from outside the database before its process can work: files, skills, packages and MCP servers. No lock is held meanwhile.
import type { Turn } from "../../db/tables/sessions.ts";
import { openCalls } from "../../gate/ledger/ledger.ts";
import { attachmentNames } from "../../sessions/messages/attachment-names.ts";
import { inlineAttachments } from "../../sessions/messages/attachments.ts";
import { turnMs } from "../../sessions/state/phase.ts";
import { userSuspended } from "../../tenants/suspensions.ts";
import type { OpenCalls } from "../agent/mcp-tools.ts";
import type { ProcessKind, SessionProcess } from "../process/session-process.ts";
import { provisionsFor } from "../provisions/provide.ts";
import type { Wait } from "../provisions/provision.ts";
import type { Work } from "../turn/work.ts";
import type { HeldSession } from "./held-session.ts";
import { readOpening } from "./prompt.ts";
import { resumeTurn } from "./recovery.ts";
import { unlessStopped } from "./unless-stopped.ts";

/** Undefined if the turn was interrupted meanwhile, or the runner must leave. `fresh`: no process has worked on it. */
export function prepareTurn(
  held: HeldSession,
  turn: Turn,
  fresh: boolean,
): Promise<{ work: Work; process: SessionProcess } | undefined> {
  const { context, lease, keeper } = held;
  const { db, blobs, audit, metrics } = context;
  const { session } = lease;

  const read = async (): Promise<Pick<Work, "message" | "fileNames" | "instructed" | "sentAt">> => {
    const { message: opener, sentAt, instructed, suspended } = await lease.message(turn.eventId);
    if (suspended) throw userSuspended();
    if (fresh) metrics.queueWait.observe(Math.max(0, Date.now() - sentAt.getTime()) / 1000);
    const message = await readOpening(db.queries, session.id, turn, opener);
    return {
      message: { uuid: turn.id, content: await inlineAttachments(blobs, session, message) },
      fileNames: await attachmentNames(db.queries, session.tenant_id, message),
      instructed: instructed || (await lease.latest()).session.annotated,
      sentAt: fresh ? sentAt.getTime() : undefined,
    };
  };
  const awaited = async (): Promise<OpenCalls> => (fresh ? [] : openCalls(db.queries, session.id, turn.id));

  return unlessStopped(held, async (wait) => {
    const { unwanted } = wait;
    const ranMs = turnMs((await lease.latest()).session);
    // A turn that cannot get these is not worth a process.
    const [sent, kind] = await Promise.all([read(), kindFor(held, turn.sender.user, wait, awaited)]);
    if (fresh)
      return { process: await keeper.obtain(kind, unwanted), work: { ...sent, turn, prompt: sent.message, ranMs } };
    unwanted.throwIfAborted();
    const { transcript, ...opening } = await lease.write((tx, current) =>
      resumeTurn({ tx, audit }, db.boss, current, turn, sent.message),
    );
    return { process: await keeper.obtain(kind, unwanted, transcript), work: { ...sent, ...opening, turn, ranMs } };
  });
}

async function kindFor(
  { context, lease, loader }: HeldSession,
  caller: string,
  wait: Wait,
  awaited?: () => Promise<OpenCalls>,
): Promise<ProcessKind> {
  const agent = await loader.agent(caller, wait.unwanted, awaited);
  return { agent, provisions: await provisionsFor({ context, lease, agent, caller, ...wait }) };
}

/** Starts a process for a message that is likely soon. If that fails, the turn tries again and says why. */
export async function startAhead(held: HeldSession): Promise<void> {
  const { keeper, context, lease } = held;
  await unlessStopped(held, async (wait) =>
    keeper.obtain(await kindFor(held, lease.session.user_id, wait), wait.unwanted),
  ).catch((error: unknown) => context.log.debug({ err: error }, "could not start a process ahead"));
}
