// The two ways in which a worker's folder gets its packages.
import { lstat } from "node:fs/promises";
import { join } from "node:path";
import type { Tx } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import { SyncedFolder } from "../../workspace/synced-folder.ts";
import type { WorkerContext } from "../context.ts";
import type { Occasion } from "../provisions/provision.ts";
import { InstallFailed } from "./failure.ts";
import { dropInstall, finishInstall, HEARTBEAT_MS, type Install, touchInstall, treeOf } from "./installs.ts";
import { MODULES } from "./layout.ts";
import { runInstaller } from "./run-installer.ts";
import type { Wanted } from "./wanted.ts";

const synced = ({ blobs, sandbox }: WorkerContext, install: Install, folder: string): SyncedFolder =>
  new SyncedFolder({ blobs, handOver: sandbox.handOver }, treeOf(install), folder);

/** Does an install that this worker has claimed, and stores the result for the others. */
export async function installInto(folder: string, install: Install, occasion: Occasion, wanted: Wanted): Promise<void> {
  const { context, lease, agent, caller } = occasion;
  const { db, audit, metrics, fault } = context;
  const record = (tx: Tx, action: string): Promise<void> =>
    audit(tx, {
      tenant: install.tenant_id,
      session_id: lease.session.id,
      action,
      actor: caller,
      details: { npm: wanted.lists.npm, pip: wanted.lists.pip },
    });
  const report = (error: unknown): undefined => fault("prepare_turn", error);
  const heartbeat = setInterval(() => touchInstall(db.queries, install).catch(report), HEARTBEAT_MS).unref();
  const ended = metrics.installs.startTimer();
  try {
    await runInstaller(occasion, wanted, folder);
    await synced(context, install, folder).save(agent.caps.workspace, (write) =>
      lease.write(async (tx) => {
        await write(tx);
        await finishInstall(tx, install);
        await record(tx, "packages.installed");
      }),
    );
    ended({ outcome: "installed" });
  } catch (error) {
    ended({ outcome: error instanceof InstallFailed ? "failed" : "stopped" });
    if (error instanceof InstallFailed)
      await lease.write(async (tx) => {
        await touchInstall(tx, install, { state: "failed", failure: error.message });
        await record(tx, "packages.failed");
      });
    else await dropInstall(db.queries, install).catch(report);
    throw error;
  } finally {
    clearInterval(heartbeat);
  }
}

export async function fetchInto(folder: string, install: Install, context: WorkerContext): Promise<void> {
  await touchInstall(context.db.queries, install);
  await synced(context, install, folder).restore();
  // Every install has this folder, so without it the tree was removed meanwhile.
  if (!(await lstat(join(folder, MODULES)).catch(() => undefined))?.isDirectory())
    throw new Refusal("unavailable", "The installed packages were removed while this worker fetched them.");
}
