import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { type Agent, usesFiles } from "../../agents/agent.ts";
import type { Resource } from "../../db/tables/resources.ts";
import { type Lease, LeaseLost } from "../../sessions/dispatch/lease.ts";
import { filesOf } from "../../sessions/manage/resources.ts";
import { publishOutputs } from "../../workspace/files.ts";
import { FOLDER } from "../../workspace/merge.ts";
import { ifGone, toBytes } from "../../workspace/pinned.ts";
import { OverQuota } from "../../workspace/quota.ts";
import { Overflow, scan } from "../../workspace/scan.ts";
import { type Commit, SyncedFolder } from "../../workspace/synced-folder.ts";
import { memoryTree, sessionTree, type TreeKey } from "../../workspace/trees.ts";
import type { WorkerContext } from "../context.ts";
import { storesOf } from "../provisions/memory-stores.ts";
import { SessionStores } from "./session-stores.ts";

/** `results` is where the CLI saves output that is too long to show. The conversation refers to it. */
const PARTS = ["workspace", "outputs", "user", "results"] as const;
/** Room for the transcript, which lies in a folder that a shell can also write to. */
const CONFIG_BYTES = 256 * 2 ** 20;
const BESIDE = ["files", "config", "memory", "uploads", "plugin"] as const;

export type Folders = Record<(typeof PARTS | typeof BESIDE)[number], string>;

/** Where a session's folders lie under its own folder on this host. */
export function foldersIn(home: string): Folders {
  return Object.fromEntries([
    ...PARTS.map((part) => [part, join(home, "files", part)]),
    ...BESIDE.map((name) => [name, join(home, name)]),
  ]);
}

/** Gives a folder that holds what is stored. A local copy that is beyond scanning is fetched afresh. */
export async function openSynced(
  context: WorkerContext,
  tree: TreeKey,
  path: string,
  parts: readonly string[] = [],
): Promise<SyncedFolder> {
  const { blobs, sandbox, local } = context;
  const folder = new SyncedFolder(
    { blobs, handOver: sandbox.handOver },
    tree,
    path,
    new Map(parts.map((part) => [part, FOLDER])),
  );
  const restore = async (): Promise<void> => {
    await mkdir(path, { recursive: true });
    await Promise.all([sandbox.handOver(path), folder.restore()]);
  };
  await folder.recall();
  await restore().catch(async (error: unknown) => {
    if (!(error instanceof Overflow)) throw error;
    await local.discard(path);
    await restore();
  });
  return folder;
}

const isTooMuch = (error: unknown): boolean => error instanceof Overflow || error instanceof OverQuota;

interface Synced {
  own: SyncedFolder;
  memory: SyncedFolder | undefined;
  uploads: SyncedFolder | undefined;
  shared: SyncedFolder | undefined;
  stores: SessionStores;
}

/** All the stored folders of one process of a session, and their checkpoints. */
export class SessionFiles {
  readonly #lease: Lease;
  readonly #cap: number;
  readonly #config: string;
  readonly #synced: Synced;
  readonly #writable: SyncedFolder[];
  #resources: string | undefined;

  private constructor(lease: Lease, agent: Agent, config: string, synced: Synced) {
    this.#lease = lease;
    this.#cap = agent.caps.workspace;
    this.#config = config;
    this.#synced = synced;
    this.#writable = [synced.own, synced.memory, synced.shared].filter((folder) => folder !== undefined);
  }

  static async restore(
    context: WorkerContext,
    lease: Lease,
    agent: Agent,
    shared: SyncedFolder | undefined,
  ): Promise<SessionFiles> {
    const { session } = lease;
    const folders = foldersIn(context.local.of(session.id));
    const { tenant_id: tenant, user_id } = session;
    const attached = storesOf(session.resources, agent);
    // In a sandbox the stores are mounted inside the memory. Taking a mount's folder away would undo the mount.
    const mountPoints = context.sandbox.level === "none" ? [] : attached.map(({ folder }) => folder);
    const [own, memory, uploads] = await Promise.all([
      openSynced(context, sessionTree(session), folders.files, PARTS),
      agent.memory && openSynced(context, memoryTree(agent.memory, tenant, user_id), folders.memory, mountPoints),
      usesFiles(agent) ? openSynced(context, sessionTree(session, "uploads"), folders.uploads) : undefined,
    ]);
    const site = { context, lease, workspace: folders.workspace, cap: agent.caps.workspace };
    const stores = await SessionStores.open(site, attached);
    return new SessionFiles(lease, agent, folders.config, { own, memory, uploads, shared, stores });
  }

  /** Throws an `Overflow` if a folder is over the cap. */
  async measure(): Promise<void> {
    for (const folder of this.#writable) await folder.scan(this.#cap);
    await this.#synced.stores.each((store) => store.measure());
    await scan(toBytes(this.#config), this.#cap + CONFIG_BYTES).catch(ifGone);
  }

  /** Throws an `Overflow` if a folder is over the cap, or the tenant has no room for its changes. */
  async checkpoint(): Promise<void> {
    try {
      // First, since what a store refuses is moved to the workspace.
      await this.#synced.stores.each((store) => store.checkpoint());
      for (const folder of await this.#grownFirst()) await folder.save(this.#cap, this.#commitOf(folder));
    } catch (error) {
      throw error instanceof OverQuota ? new Overflow(error) : error;
    }
  }

  /** What the model has yet to hear of changes that a store did not take. */
  takeNote(): string | undefined {
    return this.#synced.stores.takeNote();
  }

  /** Brings in what has since been attached, or written by others to the memory or a store. */
  async refresh(resources: readonly Resource[]): Promise<void> {
    const { memory, uploads, stores } = this.#synced;
    await stores.each((store) => store.refresh());
    const attached = filesOf(resources)
      .map(({ id }) => id)
      .join();
    if (attached !== this.#resources && (await uploads?.isBehind())) await uploads?.restore();
    this.#resources = attached;
    if (!(await memory?.isBehind())) return;
    await this.checkpoint();
    await memory?.restore();
  }

  /**
   * Checkpoints each folder. One that is over the cap or the quota goes back to its last checkpoint. So do those after it, since
   * a file may have been moved from there.
   */
  async settle(fault: WorkerContext["fault"]): Promise<void> {
    let refused = false;
    const isRefused = (error: unknown): boolean => {
      if (isTooMuch(error)) refused = true;
      else fault("checkpoint", error);
      return isTooMuch(error);
    };
    await this.#synced.stores.each((store) => store.checkpoint().catch(isRefused));
    for (const folder of await this.#grownFirst()) {
      // Teammates may be writing to the shared one, so it goes back only if it must.
      const goesBack = refused && (folder !== this.#synced.shared || (await folder.growth(this.#cap)) < 0);
      if (goesBack || (await folder.save(this.#cap, this.#commitOf(folder)).catch(isRefused))) await folder.restore();
    }
  }

  /** For once the process has ended. */
  async remember(): Promise<void> {
    const { own, memory, uploads, stores } = this.#synced;
    await Promise.all([stores.close(), ...[own, memory, uploads].map((folder) => folder?.remember())]);
  }

  /** A file that was moved must be saved in its new folder before it leaves the old. The session's own is not scanned for this. */
  async #grownFirst(): Promise<SyncedFolder[]> {
    const order = [this.#synced.own];
    for (const folder of this.#writable.slice(1)) {
      if ((await folder.growth(this.#cap)) > 0) order.unshift(folder);
      else order.push(folder);
    }
    return order;
  }

  #commitOf(folder: SyncedFolder): Commit {
    return (write, changes) =>
      this.#lease.write(async (tx, session) => {
        if (session.status === "terminated") throw new LeaseLost();
        await write(tx);
        if (folder === this.#synced.own) await publishOutputs(tx, session, changes);
      });
  }
}
