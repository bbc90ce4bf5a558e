import { createHash, randomUUID } from "node:crypto";
import type { PgBoss } from "pg-boss";
import type { Turn } from "../../db/tables/sessions.ts";
import type { TranscriptEntry } from "../../db/tables/transcripts.ts";
import type { AuditedTx } from "../../gate/ledger/audited-tx.ts";
import { closeCalls } from "../../gate/ledger/close-calls.ts";
import { NOT_RUN } from "../../gate/ledger/results.ts";
import { type Prompt, repairTranscript } from "../../harness/repair-transcript.ts";
import { loadTranscript, rewriteTranscript, type TranscriptKey } from "../../harness/transcripts.ts";
import { callsOf, readJournal } from "../../sessions/log/journal.ts";
import type { Session } from "../../sessions/session.ts";
import { apply } from "../../sessions/state/apply.ts";
import { endTurn } from "../../sessions/state/end-turn.ts";
import type { Ending } from "../../sessions/state/ending.ts";
import { phaseOf } from "../../sessions/state/phase.ts";
import { rescheduleThreads } from "../../sessions/threads/status.ts";
import type { Work } from "../turn/work.ts";

/**
 * The CLI asks the model only when it is sent a message. The model proxy takes this one out again, so it must be one that no
 * user would type, and the same on every worker and in every fork. It is in stored transcripts: never change it.
 */
export function resumeMarker({ transcript_id }: Session): string {
  return `[Resumed ${createHash("sha256").update(`resumed ${transcript_id}`).digest("hex").slice(0, 32)}]`;
}

export function transcriptKey(session: Session): TranscriptKey {
  return { projectKey: session.tenant_id, sessionId: session.id };
}

/** What a process needs to take up a turn. */
interface Opening extends Pick<Work, "prompt" | "replay" | "lastStep"> {
  transcript: TranscriptEntry[];
}

/** Readies an open turn, whose process is gone, to go on in a new one. One transaction, so a crash here costs nothing. */
export async function resumeTurn(
  audited: AuditedTx,
  boss: PgBoss,
  session: Session,
  turn: Turn,
  prompt: Prompt,
): Promise<Opening> {
  const { tx } = audited;
  const key = transcriptKey(session);
  const results = await closeCalls(audited, session.id, turn.id, "goes on");
  const steps = await readJournal(tx, session.id);
  const stored = await loadTranscript(tx, key);
  const repaired = repairTranscript(stored, {
    transcriptId: session.transcript_id,
    prompt,
    steps,
    results,
    turn: "goes on",
  });
  // With no step taken, the turn simply starts over.
  const tail = steps.length > 0 ? repaired.tail : [];
  await rewriteTranscript(tx, key, repaired.keep, tail);
  await apply(tx, boss, session, { type: "resume" });
  if (phaseOf(session) === "recovering") await rescheduleThreads(tx, session.id);
  return {
    transcript: [...stored.slice(0, repaired.keep), ...tail],
    prompt:
      steps.length > 0 ? { uuid: randomUUID(), content: [{ type: "text", text: resumeMarker(session) }] } : prompt,
    replay: repaired.replay,
    lastStep: steps.at(-1),
  };
}

/** Ends an open turn that has no process, leaving a transcript that tells the model the truth about each call. */
export async function abandonTurn(
  audited: AuditedTx,
  boss: PgBoss,
  session: Session,
  turn: Turn,
  prompt: Prompt,
  ending: Ending,
): Promise<void> {
  const { tx } = audited;
  const key = transcriptKey(session);
  const steps = await readJournal(tx, session.id);
  const unseen = steps.flatMap(callsOf).map((id) => [id, NOT_RUN] as const);
  const results = new Map([...unseen, ...(await closeCalls(audited, session.id, turn.id, "ends"))]);
  const stored = await loadTranscript(tx, key);
  const { keep, tail } = repairTranscript(stored, {
    transcriptId: session.transcript_id,
    prompt,
    steps,
    results,
    turn: "ends",
  });
  await rewriteTranscript(tx, key, keep, tail);
  await endTurn(tx, boss, session, ending);
}
