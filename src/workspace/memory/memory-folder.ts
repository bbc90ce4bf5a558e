import type { Queries } from "../../db/database.ts";
import type { Bytes, Entry } from "../../db/tables/files.ts";
import { fileEntry } from "../files.ts";
import { layOut } from "../lay-out.ts";
import { withParents } from "../merge.ts";
import { toBytes } from "../pinned.ts";
import { collide } from "../relative-path.ts";
import { costOf, type Found, scan } from "../scan.ts";
import { findEdits, type Known, type LocalEdit } from "./find-edits.ts";
import { selectMemories, selectVersions, storeRevision } from "./memories.ts";
import { MAX_PATH_BYTES, sha256 } from "./rules.ts";

/** Well past a memory's, so that a path that is merely too long is refused and does not end the turn. */
const SCANNED_PATH_BYTES = 3 * MAX_PATH_BYTES;
/** With more, a command is hard at work in the folder, and catching up can wait. */
const MAX_UNSAVED = 1000;

export interface MemorySource {
  queries: Queries;
  store: string;
  handOver(path: Buffer): Promise<void>;
}

/** A folder on this host that is kept in step with a memory store. Call one method at a time. */
export class MemoryFolder {
  readonly #source: MemorySource;
  readonly #root: Bytes;
  #known: Known = new Map();
  /** The store's revision when the folder last held just what is stored. */
  #revision: number | undefined;
  /** What the stored memories count against a cap, which must not keep an agent from them. */
  #storedBytes = 0;

  /** `path` must exist, and have no link in it. */
  constructor(source: MemorySource, path: string) {
    this.#source = source;
    this.#root = toBytes(path);
  }

  /** Throws an `Overflow` if more than `cap` was added to it. */
  scan(cap: number = Number.POSITIVE_INFINITY): Promise<Map<Bytes, Found>> {
    return scan(this.#root, cap + this.#storedBytes, SCANNED_PATH_BYTES);
  }

  /** Makes the folder hold what is stored, whatever it held before. */
  async restore(): Promise<void> {
    await this.#layOut(await this.scan(), []);
  }

  /** Brings in what others have changed. It leaves alone any file that has changed here since the last save. */
  async catchUp(): Promise<void> {
    if (this.#revision === (await storeRevision(this.#source.queries, this.#source.store))) return;
    const local = await this.scan();
    const { edits } = await findEdits(this.#root, local, this.#known);
    const unsaved = edits.map(({ file }) => file);
    if (unsaved.length <= MAX_UNSAVED) await this.#layOut(local, unsaved);
  }

  /** Hands over what has changed here. `commit` gives the files that it has taken out of the folder, or wants back in it. */
  async save(cap: number, commit: (edits: LocalEdit[]) => Promise<Bytes[]>): Promise<void> {
    const { edits, now } = await findEdits(this.#root, await this.scan(cap), this.#known);
    if (edits.length > 0) {
      this.#revision = undefined;
      for (const file of await commit(edits)) now.delete(file);
    }
    this.#known = now;
  }

  async #layOut(local: Map<Bytes, Found>, unsaved: readonly Bytes[]): Promise<void> {
    const { queries, store, handOver } = this.#source;
    const revision = await storeRevision(queries, store);
    const inUse = (file: Bytes): boolean => unsaved.some((other) => collide(file, other));
    const known: Known = new Map([...this.#known].filter(([file]) => inUse(file)));
    const wanted = new Map<Bytes, Entry>(
      [...local].filter(([file]) => unsaved.includes(file)).map(([file, found]) => [file, { ...found, chunks: [] }]),
    );
    const missing = new Map<string, Bytes>();
    for (const { id, path, sha256, size, created_at } of await selectMemories(queries, store, false).execute()) {
      const file = toBytes(path.slice(1));
      if (inUse(file)) continue;
      // The CLI has a file read again before it is written only if its time has gone forward.
      const mtime = local.has(file) ? Date.now() : created_at.getTime();
      wanted.set(file, { ...fileEntry({ chunks: [id], size }), mtime });
      const before = this.#known.get(file);
      if (before?.sha256 === sha256) known.set(file, before);
      else missing.set(id, file);
    }

    const stays = new Set([...known.keys(), ...unsaved]);
    async function* content({ chunks: [id = ""] }: Entry): AsyncGenerator<Uint8Array> {
      // If it has just been redacted, the store is at a later revision, and the folder will catch up with that.
      const text = (await selectVersions(queries, store, true).where("id", "=", id).executeTakeFirst())?.content ?? "";
      known.set(missing.get(id) as Bytes, { sha256: sha256(text), stamp: undefined });
      yield Buffer.from(text);
    }
    const whole = withParents(wanted);
    await layOut(this.#root, local, whole, (file) => stays.has(file), { content, handOver });
    this.#known = known;
    this.#revision = unsaved.length > 0 ? undefined : revision;
    this.#storedBytes = [...whole.values()].reduce((sum, entry) => sum + costOf(entry), 0);
  }
}
