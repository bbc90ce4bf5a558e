import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Agent } from "../agents/agent.ts";
import { type Lease, LeaseLost } from "../sessions/lease.ts";
import { FOLDER } from "../workspace/merge.ts";
import { ifGone, toBytes } from "../workspace/pinned.ts";
import { Overflow, scan } from "../workspace/scan.ts";
import { type Commit, SyncedFolder } from "../workspace/synced-folder.ts";
import { sessionTree, type TreeKey } from "../workspace/trees.ts";
import type { WorkerContext } from "./context.ts";

/** `results` is where the CLI saves output that is too long to show. The conversation refers to it. */
const PARTS = ["workspace", "outputs", "results"] as const;

/** Where a session's folders lie under its own folder on this host. */
export function foldersIn(home: string): Record<(typeof PARTS)[number] | "config" | "memory", string> {
  const files = (part: string): string => join(home, "files", part);
  return {
    workspace: files("workspace"),
    outputs: files("outputs"),
    results: files("results"),
    config: join(home, "config"),
    memory: join(home, "memory"),
  };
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

/** All the folders that one process of a session can write to, and their checkpoints. */
export class SessionFiles {
  readonly #lease: Lease;
  readonly #cap: number;
  readonly #config: string;
  readonly #own: SyncedFolder;
  readonly #memory: SyncedFolder | undefined;
  readonly #all: SyncedFolder[];

  private constructor(
    lease: Lease,
    agent: Agent,
    config: string,
    folders: [SyncedFolder, SyncedFolder | undefined, SyncedFolder | undefined],
  ) {
    this.#lease = lease;
    this.#cap = agent.caps.workspace;
    this.#config = config;
    [this.#own, this.#memory] = folders;
    this.#all = folders.filter((folder) => folder !== undefined);
  }

  static async restore(
    context: WorkerContext,
    lease: Lease,
    agent: Agent,
    shared: SyncedFolder | undefined,
  ): Promise<SessionFiles> {
    const { session } = lease;
    const home = context.local.of(session.id);
    const { memory, config } = foldersIn(home);
    const memoryId = agent.memory === "user" ? `memory of ${session.user_id}` : "memory";
    const folders = await Promise.all([
      openSynced(context, sessionTree(session), join(home, "files"), PARTS),
      agent.memory && openSynced(context, { tenant: session.tenant_id, id: memoryId }, memory),
    ]);
    return new SessionFiles(lease, agent, config, [...folders, shared]);
  }

  /** Throws an `Overflow` if the folders are over their cap. */
  async measure(): Promise<void> {
    const allowance = { bytes: this.#cap };
    for (const path of [...this.#all.map((folder) => folder.path), this.#config])
      await scan(toBytes(path), allowance).catch(ifGone);
  }

  /** Throws an `Overflow` if the folders are over their cap. */
  async checkpoint(): Promise<void> {
    const allowance = { bytes: this.#cap };
    await scan(toBytes(this.#config), allowance);
    for (const folder of this.#all) await folder.save(allowance, this.#commit);
  }

  /** Brings in what other sessions have since written to the memory. */
  async refresh(): Promise<void> {
    if (!(await this.#memory?.isBehind())) return;
    await this.checkpoint();
    await this.#memory?.restore();
  }

  /** Takes back whatever was written since the last checkpoint. */
  async rollBack(): Promise<void> {
    await Promise.allSettled(this.#all.map((folder) => folder.restore()));
  }

  async remember(): Promise<void> {
    await Promise.all([this.#own.remember(), this.#memory?.remember()]);
  }

  readonly #commit: Commit = (write) =>
    this.#lease.write(async (tx, session) => {
      if (session.status === "terminated") throw new LeaseLost();
      await write(tx);
    });
}
