import type { TranscriptEntry } from "../../db/tables/transcripts.ts";
import { type Lease, withRetry } from "../../sessions/dispatch/lease.ts";
import { addEntries } from "../../sessions/log/mirrored-entries.ts";

export interface Mirrored {
  /** Names a subagent's transcript. */
  subpath: string | undefined;
  entries: TranscriptEntry[];
  inTurn: boolean;
}

/**
 * Takes what a process has added to a transcript. It waits for the turn's end or for two seconds, unless the journal could not rebuild
 * it: a subagent's work, a compaction's summary, a skill's text, or anything said after the turn has ended.
 */
export async function mirror(
  lease: Lease,
  { subpath, entries, inTurn }: Mirrored,
  process: { alive(): boolean; failed(): void },
): Promise<void> {
  if (!subpath) lease.defer(entries);
  const urgent = entries.some(({ uuid, isCompactSummary, isMeta }) => isCompactSummary || isMeta || (uuid && !inTurn));
  if (!subpath && !urgent) return;
  const write = subpath ? { parts: [addEntries(subpath, entries)] } : {};
  await withRetry(async () => process.alive() && lease.commit(() => write, { withTranscript: true }), process.failed);
}
