import { mkdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { TranscriptEntry } from "../db/tables/transcripts.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { PROJECT } from "./options.ts";
import { resumable, resumePoint } from "./repair-transcript.ts";

/** Where, under its config directory, the CLI saves output that is too long to show (see test/builtins.test.ts). */
export const resultsPath = (config: string, transcriptId: string): string =>
  join(config, "projects", PROJECT, transcriptId, "tool-results");

/**
 * Makes the config directory, which must not exist, with the transcript where the CLI will resume from it. The SDK can do that itself,
 * but it then uses a temp folder of its own, which a killed host leaves behind with the conversation in it.
 */
export async function makeConfigFolder(
  sandbox: Sandbox,
  { config, results }: { config: string; results: string },
  transcriptId: string,
  transcript: readonly TranscriptEntry[],
): Promise<void> {
  const saved = resultsPath(config, transcriptId);
  await mkdir(dirname(saved), { recursive: true });
  for (let folder = dirname(saved); folder.startsWith(config); folder = dirname(folder)) await sandbox.handOver(folder);
  // A sandbox mounts it there.
  if (sandbox.level === "none") await symlink(results, saved);
  if (!resumePoint(transcript)) return;
  const file = `${dirname(saved)}.jsonl`;
  const lines = resumable(transcript).map((entry) => `${JSON.stringify(entry)}\n`);
  await writeFile(file, lines.join(""));
  await sandbox.handOver(file);
}
