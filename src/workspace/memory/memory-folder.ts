import { posix } from "node:path";
import type { Queries } from "../../db/database.ts";
import type { Bytes, Entry } from "../../db/tables/files.ts";
import { fileEntry } from "../files.ts";
import { layOut } from "../lay-out.ts";
import { withParents } from "../merge.ts";
import { toBytes } from "../pinned.ts";
import { collide } from "../relative-path.ts";
import { costOf, type Found, scan } from "../scan.ts";
import { findEdits, type Known, type LocalEdit } from "./find-edits.ts";
import { type Memory, selectMemories, selectVersions, storeRevision } from "./memories.ts";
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

interface Stored {
  revision: number;
  memories: Memory[];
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
    await this.#layOut(await this.#stored(), await this.scan(), []);
  }

  /** Brings in what others have changed. A command may be at work here, so it touches nothing else, and no file with an unsaved change. */
  async catchUp(): Promise<void> {
    if (this.#revision === (await storeRevision(this.#source.queries, this.#source.store))) return;
    // Before the folder is looked at, as a file that changes between that look and its replacement loses the change.
    const stored = await this.#stored();
    const local = await this.scan();
    const { edits } = await findEdits(this.#root, local, this.#known);
    const added = [...local].filter(([file, { kind }]) => kind !== "folder" && !this.#known.has(file));
    const unsaved = new Set([...edits.map(({ file }) => file), ...added.map(([file]) => file)]);
    if (unsaved.size <= MAX_UNSAVED) await this.#layOut(stored, local, [...unsaved]);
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

  async #stored(): Promise<Stored> {
    const { queries, store } = this.#source;
    const revision = await storeRevision(queries, store);
    return { revision, memories: await selectMemories(queries, store, false).execute() };
  }

  async #layOut({ revision, memories }: Stored, local: Map<Bytes, Found>, unsaved: readonly Bytes[]): Promise<void> {
    const { queries, store, handOver } = this.#source;
    const inUse = (file: Bytes): boolean => unsaved.some((other) => collide(file, other));
    const known: Known = new Map([...this.#known].filter(([file]) => inUse(file)));
    const wanted = new Map<Bytes, Entry>(
      [...local].filter(([file]) => unsaved.includes(file)).map(([file, found]) => [file, { ...found, chunks: [] }]),
    );
    const missing = new Map<string, Bytes>();
    for (const { id, path, sha256, size, created_at } of memories) {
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
    const whole = withParents(new Map([...wanted, ...keptFolders(local, wanted)]));
    await layOut(this.#root, local, whole, (file) => stays.has(file), { content, handOver });
    this.#known = known;
    this.#revision = unsaved.length > 0 ? undefined : revision;
    const all = withParents(
      new Map(memories.map(({ path, size }) => [path.slice(1), fileEntry({ chunks: [], size })])),
    );
    this.#storedBytes = [...all.values()].reduce((sum, entry) => sum + costOf(entry), 0);
  }
}

/** The folders that stay, even if they look empty: those that lose no file, and lie where no file is wanted. */
function keptFolders(local: ReadonlyMap<Bytes, Found>, files: ReadonlyMap<Bytes, Entry>): [Bytes, Entry][] {
  const entries = [...local].map(([path, found]): [Bytes, Entry] => [path, { ...found, chunks: [] }]);
  const losing = withParents(new Map(entries.filter(([path, { kind }]) => kind !== "folder" && !files.has(path))));
  const isTaken = (path: Bytes): boolean => path !== "." && (files.has(path) || isTaken(posix.dirname(path)));
  return entries.filter(([path, { kind }]) => kind === "folder" && !losing.has(path) && !isTaken(path));
}
