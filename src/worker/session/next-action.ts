import { randomUUID } from "node:crypto";
import type { PgBoss } from "pg-boss";
import type { Blobs } from "../../db/blobs/blobs.ts";
import type { Resource, Turn } from "../../db/tables/sessions.ts";
import type { AuditedTx } from "../../gate/ledger/audited-tx.ts";
import type { Prompt } from "../../harness/repair-transcript.ts";
import { loadTranscript } from "../../harness/transcripts.ts";
import { slotIsFree } from "../../sessions/dispatch/slots.ts";
import { isInterrupt, isMessage, readInbox, readMessage } from "../../sessions/log/inbox.ts";
import { attachmentNames } from "../../sessions/messages/attachment-names.ts";
import { inlineAttachments } from "../../sessions/messages/attachments.ts";
import type { Session } from "../../sessions/session.ts";
import { apply } from "../../sessions/state/apply.ts";
import type { Change } from "../../sessions/state/change.ts";
import { COMPLETED, type Ending, failure } from "../../sessions/state/ending.ts";
import { isParked, turnMs } from "../../sessions/state/phase.ts";
import { type Opening, resumeTurn, transcriptKey } from "./recovery.ts";

const MAX_CRASHES = 5;

export interface Work extends Opening {
  turn: Turn;
  /** The message that began the turn. After a wake, `prompt` is another. */
  message: Prompt;
  /** What to call each of its files, by its place in the content. */
  fileNames: Map<number, string>;
  /** Whether a `system.message` came with it. */
  instructed: boolean;
  /** How long the turn has run so far. */
  ranMs: number;
  /** When its message was stored, if the turn has only now begun. */
  sentAt: number | undefined;
  resources: Resource[];
}

export type Next =
  | { do: "run"; work: Work }
  | { do: "abandon"; turn: Turn; message: Prompt; ending: Ending }
  | { do: "wait" }
  | { do: "sleep" };

/** Finds what a held session should do next: go on with its open turn, or else begin one for its oldest message. */
export async function nextAction(
  audited: AuditedTx,
  boss: PgBoss,
  blobs: Blobs,
  session: Session,
  hasProcess: boolean,
): Promise<Next> {
  if (session.archived_at || isParked(session)) return { do: "sleep" };
  const { tx } = audited;
  const inbox = await readInbox(tx, session.id);
  if (session.retry_at && !inbox.some(isInterrupt)) return { do: "sleep" };
  const oldest = inbox.find(isMessage);
  // An interrupted turn runs nothing, so it need not wait in line.
  if (!session.turn && !oldest) return { do: hasProcess ? "wait" : "sleep" };
  const granted = !inbox.some(isInterrupt) && (await slotIsFree(tx, session));
  const stays = granted || inbox.some(isInterrupt);
  const changes: Change[] = inbox.some(isInterrupt) ? [] : [{ type: "slot", granted }];
  if (stays && oldest) changes.push({ type: "begin", turnId: randomUUID(), message: oldest });
  const current = await apply(tx, boss, session, ...changes);
  const { turn } = current;
  if (!stays || !turn) return { do: "sleep" };

  const { message: sent, sentAt, instructed } = await readMessage(tx, session.id, turn.eventId);
  const message = { uuid: turn.id, content: await inlineAttachments(tx, blobs, session, sent) };
  if (inbox.some(isInterrupt)) return { do: "abandon", turn, message, ending: COMPLETED };
  if (turn.crashes >= MAX_CRASHES) {
    const ending = failure(
      `The turn was given up after it crashed ${MAX_CRASHES} times in a row. The server's log has the cause.`,
    );
    return { do: "abandon", turn, message, ending };
  }
  const opening = session.turn
    ? await resumeTurn(audited, boss, current, turn, message)
    : { prompt: message, transcript: hasProcess ? undefined : await loadTranscript(tx, transcriptKey(session)) };
  return {
    do: "run",
    work: {
      ...opening,
      turn,
      message,
      fileNames: await attachmentNames(tx, session.tenant_id, sent),
      instructed,
      ranMs: turnMs(session),
      sentAt: session.turn ? undefined : sentAt.getTime(),
      resources: session.resources,
    },
  };
}
