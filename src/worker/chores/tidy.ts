import { setTimeout as sleep } from "node:timers/promises";
import { removeUnpinnedSkills } from "../../agents/deleted-skills.ts";
import { collectBlobs } from "../../db/blobs/collect.ts";
import { notify } from "../../db/notices.ts";
import { DELETIONS_TOPIC } from "../../sessions/topics.ts";
import { markTidied, waitsFor } from "../../users/erase/copies.ts";
import { advanceErasure } from "../../users/erase/erase-user.ts";
import { type Erasure, unfinishedErasures } from "../../users/erasures.ts";
import { deleteExpiredFiles } from "../../workspace/files.ts";
import type { WorkerContext } from "../context.ts";

const EVERYONE_MS = 60 * 60_000;
/** How long one erasure has the chore before the next gets it, and how long a worker that is stopping waits. */
const ERASURE_MS = 1000;
const PAUSE_MS = 250;
/** In place of a tenant: nothing was deleted, but an erasure has more to do. */
const GO_ON = "(erasure)";

/** Removes what deleted things leave behind, local copies and blobs, and carries erasures on. */
export function tidier(context: WorkerContext): { note(tenant: string): void; tidy(): Promise<void> } {
  const { db, blobs, local, packages, id: worker } = context;
  const tenants = new Set<string>();
  let everyoneAt = 0;

  const removeCopies = async (erasures: readonly Erasure[]): Promise<void> => {
    const everyone = Date.now() >= everyoneAt;
    if (everyone) everyoneAt = Date.now() + EVERYONE_MS;
    if (everyone) await deleteExpiredFiles(db.queries);
    await packages.tidy(everyone);
    for (const { tenant_id } of erasures) tenants.add(tenant_id);
    const scopes = everyone ? [undefined] : [...tenants];
    tenants.clear();
    if (scopes.length > 0) await local.discardUnwanted(db.queries);
    await local.emptyTrash();
    for (const tenant of scopes) {
      await removeUnpinnedSkills(db.queries, tenant);
      await collectBlobs(blobs, tenant);
    }
    for (const erasure of erasures) await markTidied(db.queries, erasure, worker);
  };

  /** One that fails holds up no other, and is tried again at the next sweep. */
  const carryOn = async (erasures: readonly Erasure[]): Promise<void> => {
    let more = false;
    for (const { id } of erasures) {
      const state = await advanceErasure(context, id, ERASURE_MS).catch((error: unknown) =>
        context.fault("chore", error),
      );
      more ||= state === "waiting" || state === "unfinished";
    }
    if (more) await sleep(PAUSE_MS).then(() => notify(db.queries, DELETIONS_TOPIC, GO_ON));
  };

  return {
    // No name means that notices were lost.
    note(tenant) {
      if (!tenant) everyoneAt = 0;
      else if (tenant !== GO_ON) tenants.add(tenant);
    },
    async tidy() {
      const erasures = await unfinishedErasures(db.queries);
      await removeCopies(erasures.filter((erasure) => waitsFor(erasure, worker))).finally(() => carryOn(erasures));
    },
  };
}
