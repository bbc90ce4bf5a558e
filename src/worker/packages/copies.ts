import { setTimeout as sleep } from "node:timers/promises";
import type { Database } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import { HostPackages } from "../../sandbox/host-packages.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import type { LocalFolders } from "../../workspace/local-folders.ts";
import type { Occasion } from "../provisions/provision.ts";
import { fetchInto, installInto } from "./fill.ts";
import {
  claimInstall,
  findInstall,
  type Install,
  removeUnusedInstalls,
  storedAttempts,
  touchInstall,
} from "./installs.ts";
import type { Wanted } from "./wanted.ts";

/** On one worker, and no two of them for the same tenant. */
const MAX_INSTALLING = 4;
const POLL_MS = 250;
const KEPT_MS = 24 * 60 * 60_000;
const HOUR_MS = 60 * 60_000;

export interface Copy extends Install {
  folder: string;
  /** How many processes have it mounted. */
  users: number;
  usedAt: number;
}

/** A worker's installed packages: one folder for each list, which all of its sessions with that list mount. */
export class PackageCopies {
  readonly host = new HostPackages();
  readonly #db: Database;
  readonly #local: LocalFolders;
  readonly #worker: string;
  readonly #copies = new Map<string, Copy>();
  /** The digests that are being installed or fetched here, and the tenants that are installing. */
  readonly #filling = new Set<string>();
  readonly #installing = new Set<string>();
  /** An attempt that a session began before its message came. If it fails, that turn says so, and does not wait for a second. */
  readonly #begunAhead = new WeakMap<Lease, string>();

  constructor(db: Database, local: LocalFolders, worker: string) {
    [this.#db, this.#local, this.#worker] = [db, local, worker];
  }

  /**
   * The copy that is here, or else one fetched from the store, or else a new install. An install is its session's, and ends when that
   * stops waiting. Other sessions wait for it and share its outcome, or take it over.
   */
  async obtain(occasion: Occasion, wanted: Wanted, digest: string): Promise<Copy> {
    const { context, lease, unwanted } = occasion;
    const { tenant_id } = lease.session;
    const { queries } = this.#db;
    const isAhead = !this.#copies.has(digest) && !(await lease.latest()).session.turn;
    let awaited = this.#begunAhead.get(lease);
    this.#begunAhead.delete(lease);
    for (; ; await sleep(POLL_MS, undefined, { signal: unwanted })) {
      const found = this.#copies.has(digest) ? undefined : await findInstall(queries, digest);
      const copy = this.#copies.get(digest);
      if (copy) return Object.assign(copy, { usedAt: Date.now() });
      if (found?.failure && found.attempt === awaited) throw new Refusal("invalid", found.failure);
      if (found?.alive) awaited = found.attempt;
      if (found?.alive || this.#filling.has(digest)) continue;
      const ready = found?.state === "ready" ? found : undefined;
      if (!ready && (this.#installing.has(tenant_id) || this.#installing.size >= MAX_INSTALLING)) continue;

      this.#filling.add(digest);
      if (!ready) this.#installing.add(tenant_id);
      try {
        if (ready) return await this.#add(ready, (folder) => fetchInto(folder, ready, context));
        const claimed = await claimInstall(queries, { digest, tenant_id, shared: wanted.shared });
        if (claimed && isAhead) this.#begunAhead.set(lease, claimed.attempt);
        if (claimed) return await this.#add(claimed, (folder) => installInto(folder, claimed, occasion, wanted));
      } finally {
        this.#filling.delete(digest);
        if (!ready) this.#installing.delete(tenant_id);
      }
    }
  }

  /** Discards the copies that no process has, once their install is gone or they have lain for a day. `hourly`: and stored installs. */
  async tidy(hourly: boolean): Promise<void> {
    const copies = [...this.#copies.values()];
    const isUsed = ({ users, usedAt }: Copy, withinMs: number): boolean => users > 0 || Date.now() < usedAt + withinMs;
    if (hourly) {
      for (const copy of copies) if (isUsed(copy, 2 * HOUR_MS)) await touchInstall(this.#db.queries, copy);
      await removeUnusedInstalls(this.#db);
      await this.#local.discardOrphanedPackages();
    }
    const stored = copies.length > 0 ? await storedAttempts(this.#db.queries, copies) : undefined;
    for (const copy of copies) {
      // The config's own install goes with the tenant that stored it, and the others must not feel that.
      if (isUsed(copy, copy.shared || stored?.has(copy.attempt) ? KEPT_MS : 0)) continue;
      this.#copies.delete(copy.digest);
      await this.#local.discard(copy.folder);
    }
  }

  async #add(install: Install, fill: (folder: string) => Promise<void>): Promise<Copy> {
    const folder = await this.#local.forPackages(this.#worker);
    await fill(folder).catch(async (error: unknown) => {
      await this.#local.discard(folder);
      throw error;
    });
    const copy = { ...install, folder, users: 0, usedAt: Date.now() };
    this.#copies.set(install.digest, copy);
    return copy;
  }
}
