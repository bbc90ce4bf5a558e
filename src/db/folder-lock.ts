import { randomBytes } from "node:crypto";
import { mkdir, readdir, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { announce, isPresent } from "./presence.ts";

/**
 * Claims a data folder for this process; PGlite has no lock of its own. Each claimant announces itself before it looks
 * for others, so two that start at once can both be refused but never both admitted.
 */
export async function lockFolder(dataFolder: string): Promise<() => Promise<void>> {
  const locks = resolve(dataFolder, "lock");
  await mkdir(locks, { recursive: true });
  const mine = `${process.pid}-${randomBytes(4).toString("hex")}`;
  const unlock = await announce(join(locks, mine));
  for (const other of await readdir(locks)) {
    if (other === mine) continue;
    if (await isPresent(join(locks, other))) {
      await unlock();
      throw new Error(
        `The data folder ${dataFolder} is in use by another Tenantry process (pid ${other.split("-")[0]}). ` +
          "Stop it, choose another folder with --data, or share a PostgreSQL database through TENANTRY_DATABASE_URL.",
      );
    }
    await rm(join(locks, other), { force: true });
  }
  return unlock;
}
