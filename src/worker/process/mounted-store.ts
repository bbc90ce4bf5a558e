import { mkdir } from "node:fs/promises";
import type { Tx } from "../../db/database.ts";
import { SerialQueue } from "../../db/serial-queue.ts";
import type { Bytes } from "../../db/tables/files.ts";
import type { StoreResource } from "../../db/tables/resources.ts";
import { INSIDE, type Mount } from "../../sandbox/bubblewrap.ts";
import { type Lease, LeaseLost } from "../../sessions/dispatch/lease.ts";
import { applyEdits, type Setback } from "../../workspace/memory/apply-edits.ts";
import { changeStore, lockStore, removalTopic } from "../../workspace/memory/change-store.ts";
import type { LocalEdit } from "../../workspace/memory/find-edits.ts";
import { MemoryFolder } from "../../workspace/memory/memory-folder.ts";
import { setAside } from "../../workspace/memory/set-aside.ts";
import type { WorkerContext } from "../context.ts";
import { mountOf } from "../provisions/memory-stores.ts";
import { describeSetbacks } from "./store-setbacks.ts";

export interface StoreSite {
  context: WorkerContext;
  lease: Lease;
  /** The session's workspace on this host. */
  workspace: string;
  cap: number;
  /** Keeps something for the model to hear. */
  tell(note: string): void;
}

const CLOSED = {
  read_only: "The store is read-only.",
  archived: "The store has been archived.",
  deleted: "The store has been deleted.",
};

/** One memory store of a session's process, and its checkpoints. Its methods take turns. */
export class MountedStore {
  readonly #site: StoreSite;
  readonly #id: string;
  readonly #mount: Mount;
  readonly #folder: MemoryFolder;
  #stopListening = (): void => {};
  readonly #queue = new SerialQueue();

  constructor(site: StoreSite, resource: StoreResource) {
    const { db, sandbox, local } = site.context;
    this.#site = site;
    this.#id = resource.memory_store_id;
    this.#mount = mountOf(sandbox, local.of(site.lease.session.id), resource);
    const source = { queries: db.queries, store: this.#id, handOver: sandbox.handOver };
    this.#folder = new MemoryFolder(source, this.#mount.real);
  }

  async open(): Promise<void> {
    const { db, sandbox, fault } = this.#site.context;
    this.#stopListening = db.listen(removalTopic(this.#id), () => {
      this.refresh().catch((error: unknown) => fault("checkpoint", error));
    });
    await this.#queue.run(async () => {
      await mkdir(this.#mount.real, { recursive: true });
      await Promise.all([sandbox.handOver(this.#mount.real), this.#folder.restore()]);
    });
  }

  async close(): Promise<void> {
    this.#stopListening();
    await this.#queue.drained();
  }

  /** Throws an `Overflow` if the folder is over the cap. */
  async measure(): Promise<void> {
    if (this.#mayChange) await this.#folder.scan(this.#site.cap);
  }

  /** Throws an `Overflow` if the folder is over the cap. */
  checkpoint(): Promise<void> {
    return this.#queue.run(async () => {
      if (!this.#mayChange) return;
      let differs = false;
      await this.#folder.save(this.#site.cap, async (edits) => {
        const setbacks = await this.#site.lease.write((tx, session) => {
          if (session.status === "terminated") throw new LeaseLost();
          return this.#commit(tx, edits);
        });
        differs = setbacks.length > 0;
        return differs ? this.#report(setbacks) : [];
      });
      if (differs) await this.#folder.catchUp();
    });
  }

  /** Brings in what others have written. */
  refresh(): Promise<void> {
    return this.#queue.run(() => this.#folder.catchUp());
  }

  /** Without a sandbox, nothing keeps a shell from writing to a folder that is read-only. */
  get #mayChange(): boolean {
    return this.#mount.writable || this.#site.context.sandbox.level === "none";
  }

  async #commit(tx: Tx, edits: LocalEdit[]): Promise<Setback<LocalEdit>[]> {
    const { id: session_id, tenant_id, user_id } = this.#site.lease.session;
    const store = { id: this.#id, tenant_id };
    const state = this.#mount.writable ? await lockStore(tx, store) : "read_only";
    const author = { user_id, session_id, api_key_id: null, personal: true };
    const { setbacks, versions } =
      state === "open"
        ? await changeStore(tx, store, author, (draft) => ({
            setbacks: applyEdits(draft, edits),
            versions: draft.added.length,
          }))
        : { setbacks: edits.map((edit) => ({ is: "refused" as const, edit, reason: CLOSED[state] })), versions: 0 };
    const count = (is: Setback["is"]): number => setbacks.filter((setback) => setback.is === is).length;
    const details = { memory_store_id: store.id, versions, conflicts: count("conflict"), refused: count("refused") };
    await this.#site.context.audit(tx, {
      tenant: tenant_id,
      action: "memory_store.written",
      actor: user_id,
      session_id,
      details,
    });
    return setbacks;
  }

  /** Tells the model and the session's clients. Gives the files that were refused, which are then out of the folder. */
  async #report(setbacks: Setback<LocalEdit>[]): Promise<Bytes[]> {
    const { context, lease, workspace, tell } = this.#site;
    const refused = setbacks.filter(({ is }) => is === "refused").map(({ edit }) => edit);
    const written = refused.filter(({ content }) => content !== undefined).map(({ file }) => file);
    const moved = await setAside({ folder: this.#mount.real, workspace }, written, context.sandbox.handOver);
    const places = {
      store: this.#mount.path,
      workspace: context.sandbox.mount(INSIDE.workspace, workspace, true).path,
    };
    const message = describeSetbacks(setbacks, moved, places);
    for (const { is } of setbacks) context.metrics.memorySetbacks.inc({ kind: is });
    tell(message);
    const error = { type: "unknown_error", message, retry_status: { type: "retrying" } } as const;
    await lease.publish([{ body: { type: "session.error", error } }]);
    return refused.map(({ file }) => file);
  }
}
