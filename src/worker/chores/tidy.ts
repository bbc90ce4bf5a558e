import { collectBlobs } from "../../db/blobs/collect.ts";
import { deleteExpiredFiles } from "../../workspace/files.ts";
import type { WorkerContext } from "../context.ts";

const EVERYONE_MS = 60 * 60_000;

/** Removes what deleted things leave behind: local copies and blobs. */
export function tidier({ db, blobs, local }: WorkerContext): { note(tenant: string): void; tidy(): Promise<void> } {
  const tenants = new Set<string>();
  let everyoneAt = 0;
  return {
    // No name means that notices were lost.
    note(tenant) {
      if (tenant) tenants.add(tenant);
      else everyoneAt = 0;
    },
    async tidy() {
      const everyone = Date.now() >= everyoneAt;
      if (everyone) everyoneAt = Date.now() + EVERYONE_MS;
      if (everyone) await deleteExpiredFiles(db.queries);
      const scopes = everyone ? [undefined] : [...tenants];
      tenants.clear();
      if (scopes.length > 0) await local.discardUnwanted(db.queries);
      await local.emptyTrash();
      for (const tenant of scopes) await collectBlobs(blobs, tenant);
    },
  };
}
