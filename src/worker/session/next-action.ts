import type { Blobs } from "../../db/blobs/blobs.ts";
import type { Resource, Turn } from "../../db/tables/sessions.ts";
import type { AuditedTx } from "../../gate/ledger/audited-tx.ts";
import type { Prompt } from "../../harness/repair-transcript.ts";
import { loadTranscript } from "../../harness/transcripts.ts";
import { takeSlot } from "../../sessions/dispatch/slots.ts";
import { isInterrupt, isMessage, markProcessed, readInbox, readMessage } from "../../sessions/log/inbox.ts";
import { attachmentNames } from "../../sessions/messages/attachment-names.ts";
import { inlineAttachments } from "../../sessions/messages/attachments.ts";
import type { Session } from "../../sessions/session.ts";
import { beginTurn, COMPLETED, type Ending, failure, turnMs } from "../../sessions/state/turns.ts";
import { isParked } from "../../sessions/state/waiting.ts";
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
  if ((session.turn || oldest) && !inbox.some(isInterrupt) && !(await takeSlot(tx, session))) return { do: "sleep" };
  const turn = session.turn ?? (oldest && (await beginTurn(tx, session, oldest)));
  if (!turn) {
    await markProcessed(tx, session.id, inbox);
    return { do: hasProcess ? "wait" : "sleep" };
  }

  const [sent, system] = await readMessage(tx, session.id, turn.eventId);
  const message = { uuid: turn.id, content: await inlineAttachments(tx, blobs, session, sent) };
  if (inbox.some(isInterrupt)) return { do: "abandon", turn, message, ending: COMPLETED };
  if (turn.crashes >= MAX_CRASHES) {
    const ending = failure(
      `The turn was given up after it crashed ${MAX_CRASHES} times in a row. The server's log has the cause.`,
    );
    return { do: "abandon", turn, message, ending };
  }
  const opening = session.turn
    ? await resumeTurn(audited, session, turn, message)
    : { prompt: message, transcript: hasProcess ? undefined : await loadTranscript(tx, transcriptKey(session)) };
  return {
    do: "run",
    work: {
      ...opening,
      turn,
      message,
      fileNames: await attachmentNames(tx, session.tenant_id, sent),
      instructed: system !== undefined,
      ranMs: turnMs(session),
      sentAt: session.turn ? undefined : oldest?.created_at.getTime(),
      resources: session.resources,
    },
  };
}
