import { collectBlobs } from "../../db/blobs/collect.ts";
import { notify } from "../../db/notices.ts";
import { DELETIONS_TOPIC } from "../../sessions/topics.ts";
import { ownsAnything } from "../holdings.ts";
import { recordErased, stubRecords } from "./audit-log.ts";
import { deleteFiles, renamePolicyRecords, renameUsage, revokeAccess } from "./belongings.ts";
import { requeueHandoffs } from "./conversations.ts";
import { awaitBackup, awaitWorkers, FOLDERS_STEP } from "./copies.ts";
import { eraseMemories } from "./memories.ts";
import { eraseResponses } from "./responses.ts";
import { deleteJobs, deleteSessions } from "./sessions.ts";
import type { Batch, Progress, Step } from "./step.ts";
import { renameTraces } from "./traces.ts";
import { awaitTurns, interruptTurns } from "./turns.ts";

export const FIRST_STEP = "interrupts";

const done = async (): Promise<Progress> => "done";

/** First whatever could still write, then what is written, then its copies. */
export const STEPS: readonly Step[] = [
  { name: FIRST_STEP, run: interruptTurns },
  { name: "sessions", run: deleteSessions },
  { name: "turns", run: awaitTurns },
  { name: "jobs", run: deleteJobs },
  { name: "traces", run: renameTraces },
  // Once their name is gone, since the model now hears what was said.
  { name: "handoffs", run: requeueHandoffs },
  { name: "files", run: deleteFiles },
  { name: "memories", run: eraseMemories },
  { name: "responses", run: eraseResponses },
  { name: "usage", run: renameUsage },
  { name: "policy", run: renamePolicyRecords },
  { name: "audit", run: stubRecords },
  { name: "id", run: forgetId },
  { name: FOLDERS_STEP, run: awaitWorkers },
  { name: "backup", run: awaitBackup },
  { name: "blobs", prepare: ({ blobs }, { tenant_id }) => collectBlobs(blobs, tenant_id), run: done },
  { name: "database", prepare: ({ db }) => db.scrub(), run: done },
];

/** Something may have slipped in behind the steps, such as a key that was minted meanwhile. */
async function forgetId(batch: Batch): Promise<Progress> {
  const { tx, tenant, erasure } = batch;
  if (await ownsAnything(tx, batch)) {
    await revokeAccess(tx, batch);
    return "start over";
  }
  await tx.updateTable("erasures").set({ sealed_user: null }).where("id", "=", erasure.id).execute();
  await recordErased(batch);
  await notify(tx, DELETIONS_TOPIC, tenant);
  return "done";
}
