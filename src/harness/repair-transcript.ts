// The one file that knows the CLI's private transcript format. test/recovery.test.ts pins it against the real CLI.
import { randomUUID } from "node:crypto";
import type { CallResult, Step, StepBlock } from "../db/tables/calls.ts";
import type { TranscriptEntry } from "../db/tables/transcripts.ts";
import { callsOf } from "../sessions/log/journal.ts";

interface Entry extends TranscriptEntry {
  parentUuid?: string | null;
  message?: { id?: string; role?: string; content?: string | StepBlock[] };
}

export interface Prompt {
  uuid: string;
  content: readonly object[];
}

/** What the database knows of a turn whose process is gone. */
export interface TurnRecord {
  transcriptId: string;
  prompt: Prompt;
  steps: readonly Step[];
  /** By tool-use id. If the turn ends, every call has one. */
  results: ReadonlyMap<string, CallResult>;
  turn: "goes on" | "ends";
}

export interface Repaired {
  /** How many leading entries stay as they are. */
  keep: number;
  /** What follows them. */
  tail: TranscriptEntry[];
  /** What the next model request must be answered with: the calls still open, or the turn's last words. */
  replay?: Step;
}

/**
 * Brings a turn's transcript into line with the journal and the ledger: drops calls that have no result, then writes
 * in whatever had finished but was not yet mirrored. Finished calls are written rather than replayed because the CLI
 * checks some calls before any hook, and would tell the model that an edit it has already made had failed.
 */
export function repairTranscript(stored: readonly TranscriptEntry[], record: TurnRecord): Repaired {
  const { prompt, steps, results } = record;
  const promptAt = stored.findIndex(({ uuid }) => uuid === prompt.uuid);
  const keep = promptAt < 0 ? stored.length : promptAt;
  // The SDK can mirror a result before it reports it. The ledger must still hear of that call's end, so it is replayed.
  const unrecorded = steps
    .slice(-1)
    .flatMap(callsOf)
    .filter((id) => !results.has(id));
  const aheadAt = stored.findIndex(
    (entry, at) => at >= keep && unrecorded.some((id) => answeredCalls([entry]).has(id)),
  );
  const tail = trim(stored.slice(keep, aheadAt < 0 ? undefined : aheadAt));
  const add = (type: "user" | "assistant", message: object, uuid: string = randomUUID()): void => {
    const parentUuid = (tail.findLast(isLinked) ?? stored.slice(0, keep).findLast(isLinked))?.uuid ?? null;
    const origin = { sessionId: record.transcriptId, isSidechain: false, timestamp: new Date().toISOString() };
    tail.push({ type, uuid, parentUuid, message: { ...message, role: type }, ...origin });
  };
  if (promptAt < 0) add("user", { content: prompt.content }, prompt.uuid);

  const answered = answeredCalls(tail);
  let replay: Step | undefined;
  for (const step of steps) {
    const calls = callsOf(step);
    if (calls.length === 0 && tail.some(({ message }) => message?.id?.startsWith(step.id))) continue;
    const missing = calls.some((id) => answered.has(id))
      ? step.content.filter((block) => isCall(block) && !answered.has(block.id))
      : step.content;
    const finished = calls.filter((id) => !answered.has(id) && results.has(id));
    const last = record.turn === "goes on" && step === steps.at(-1);
    const open = (block: StepBlock): boolean =>
      isCall(block) ? !results.has(block.id ?? "") : last && finished.length === 0;

    const id = freshId(step);
    for (const block of missing) if (!open(block)) add("assistant", { ...step, id, content: [block] });
    for (const tool_use_id of finished) {
      const { content, isError } = results.get(tool_use_id) as CallResult;
      add("user", { content: [{ type: "tool_result", tool_use_id, content, is_error: isError }] });
    }
    if (last && missing.some(open)) replay = { ...step, id: freshId(step), content: missing.filter(open) };
  }
  return { keep, tail, replay };
}

/**
 * What a process is given to resume from. A note that a call has started would make the CLI invent an interruption in
 * place of the call's result. Such a note can be stored ahead of its turn's prompt, so no part is exempt.
 */
export function resumable(entries: readonly TranscriptEntry[]): TranscriptEntry[] {
  return entries.filter(({ type }) => type !== "call-started");
}

/** Resuming from here, rather than from the end, stops the CLI from adding a made-up reply to an unanswered entry. */
export function resumePoint(entries: readonly TranscriptEntry[]): string | undefined {
  return entries.findLast(({ type }) => type === "user" || type === "assistant" || type === "attachment")?.uuid;
}

/** Drops calls that have no result, and a response that nothing follows. Closes the chain over the gaps. */
function trim(entries: readonly Entry[]): Entry[] {
  const answered = answeredCalls(entries);
  const lastUser = entries.findLastIndex(({ type }) => type === "user");
  const parentOfDropped = new Map<string | null | undefined, string | null | undefined>();
  const kept: Entry[] = [];
  for (const [index, entry] of entries.entries()) {
    const { parentUuid } = entry;
    const parent = parentOfDropped.has(parentUuid) ? parentOfDropped.get(parentUuid) : parentUuid;
    const unanswered = blocksOf(entry).some((block) => isCall(block) && !answered.has(block.id));
    // Left in, "last-prompt" makes the CLI resume from an entry that was dropped.
    if (entry.type === "last-prompt" || (entry.type === "assistant" && (unanswered || index > lastUser))) {
      if (entry.uuid) parentOfDropped.set(entry.uuid, parent);
    } else if (!isLinked(entry)) kept.push(entry);
    // Parallel results each hang from their own call. In one line, none can fall behind the resume point.
    else kept.push({ ...entry, parentUuid: answeredCalls([entry]).size ? kept.findLast(isLinked)?.uuid : parent });
  }
  return kept;
}

function answeredCalls(entries: readonly Entry[]): Set<unknown> {
  const results = entries.flatMap(blocksOf).filter(({ type }) => type === "tool_result");
  return new Set(results.map((block) => block.tool_use_id));
}

/** The CLI merges entries that share a message id, so each retelling of a step needs its own. */
const freshId = (step: Step): string => `${step.id}_${randomUUID().slice(0, 8)}`;
const blocksOf = ({ message }: Entry): StepBlock[] => (Array.isArray(message?.content) ? message.content : []);
const isCall = (block: StepBlock): boolean => block.type === "tool_use";
const isLinked = (entry: Entry): boolean => entry.uuid !== undefined && entry.parentUuid !== undefined;
