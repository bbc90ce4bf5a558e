import { createReadStream } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";
import { type Blobs, readChunks } from "../db/blobs/blobs.ts";
import { inParallel } from "../db/blobs/in-parallel.ts";
import { BlobWriter, CHUNK_BYTES } from "../db/blobs/writer.ts";
import type { Tx } from "../db/database.ts";
import { SerialQueue } from "../db/serial-queue.ts";
import type { Bytes, Entry } from "../db/tables/files.ts";
import { layOut } from "./lay-out.ts";
import { merge, withParents } from "./merge.ts";
import { ifGone, pinned, raw, toBytes } from "./pinned.ts";
import { costOf, type Found, keepReadable, scan } from "./scan.ts";
import { totalSize } from "./total-size.ts";
import { openTree, readTree, sameEntry, type TreeKey, treeVersion, writeEntries } from "./trees.ts";

/** What a local file held when it had a stamp. */
type Known = Map<Bytes, { entry: Entry; stamp: string | undefined }>;

export type Changes = ReadonlyMap<Bytes, Entry | undefined>;

/** Runs `write` in a transaction that may change the tree, or rejects. */
export type Commit = (write: (tx: Tx) => Promise<void>, changes: Changes) => Promise<void>;

export interface Store {
  blobs: Blobs;
  handOver(path: Buffer): Promise<void>;
}

/** A folder on this host that is kept in step with a stored tree. Its methods take turns. */
export class SyncedFolder {
  readonly path: string;
  readonly #root: Bytes;
  readonly #store: Store;
  readonly #tree: TreeKey;
  /** What it always holds, over whatever is stored. */
  readonly #fixed: ReadonlyMap<Bytes, Entry>;
  #known: Known = new Map();
  /** The stored version that `#known` equals, if any does. */
  #version: number | undefined;
  readonly #queue = new SerialQueue();

  /** `path` must exist, and have no link in it. */
  constructor(store: Store, tree: TreeKey, path: string, fixed: ReadonlyMap<Bytes, Entry> = new Map()) {
    this.path = path;
    this.#root = toBytes(path);
    this.#store = store;
    this.#tree = tree;
    this.#fixed = fixed;
  }

  /** Takes over what an earlier life knew, so that files that are still current are not fetched again. */
  async recall(): Promise<void> {
    this.#known = new Map(
      await readFile(`${this.path}.json`, "utf8")
        .then(JSON.parse)
        .catch(() => []),
    );
  }

  async remember(): Promise<void> {
    await writeFile(`${this.path}.new`, JSON.stringify([...this.#known]));
    await rename(`${this.path}.new`, `${this.path}.json`);
  }

  async isBehind(): Promise<boolean> {
    return (await treeVersion(this.#store.blobs.queries, this.#tree)) !== this.#version;
  }

  /** Makes the folder hold what is stored, undoing any local change. */
  restore(): Promise<void> {
    return this.#queue.run(async () => {
      const { blobs, handOver } = this.#store;
      const version = await treeVersion(blobs.queries, this.#tree);
      const wanted = withParents(
        new Map([...(version > 0 ? await readTree(blobs.queries, this.#tree) : []), ...this.#fixed]),
      );
      let local = await scan(this.#root);
      const current = (path: Bytes): boolean => sameEntry(this.#unchanged(path, local.get(path)), wanted.get(path));
      const content = ({ chunks }: Entry): AsyncIterable<Uint8Array> => readChunks(blobs, this.#tree.tenant, chunks);
      if (await layOut(this.#root, local, wanted, current, { content, handOver })) local = await scan(this.#root);
      this.#known = new Map([...wanted].map(([path, entry]) => [path, { entry, stamp: local.get(path)?.stamp }]));
      this.#version = version;
    });
  }

  /** Throws an `Overflow` if it is over `cap` and has grown. Other writers may have taken the tree past that. */
  scan(cap: number): Promise<Map<Bytes, Found>> {
    return scan(
      this.#root,
      Math.max(
        cap,
        [...this.#known.values()].reduce((sum, { entry }) => sum + costOf(entry), 0),
      ),
    );
  }

  /** By how many bytes it has grown since the last save or restore. Infinite if it cannot be scanned, as `save` will report. */
  growth(cap: number): Promise<number> {
    return this.#queue.run(() =>
      this.scan(cap).then(
        (found) => totalSize(found.values()) - totalSize([...this.#known.values()].map(({ entry }) => entry)),
        () => Number.POSITIVE_INFINITY,
      ),
    );
  }

  /** Stores what has changed here since the last save or restore. */
  save(cap: number, commit: Commit): Promise<void> {
    const writer = new BlobWriter(this.#store.blobs, this.#tree.tenant);
    const saved = this.#queue.run(async () => {
      const now: Known = new Map();
      await inParallel(await this.scan(cap), async ([path, found]) => {
        const entry = this.#unchanged(path, found) ?? (await this.#read(path, found, writer).catch(ifGone));
        if (entry) now.set(path, { entry, stamp: found.stamp });
      });
      const base = (path: Bytes): Entry | undefined => this.#known.get(path)?.entry;
      const paths = [...new Set([...now.keys(), ...this.#known.keys()])].filter(
        (path) => !sameEntry(now.get(path)?.entry, base(path)),
      );
      if (paths.length > 0) {
        const changes = new Map(paths.map((path) => [path, now.get(path)?.entry]));
        await writer.flush();
        let version: number | undefined;
        await commit(async (tx) => {
          const tree = await openTree(tx, this.#tree);
          version = tree.version - 1 === this.#version ? tree.version : undefined;
          await writeEntries(tx, tree, version ? changes : merge(changes, base, await readTree(tx, this.#tree, paths)));
          await writer.release(tx);
        }, changes);
        this.#version = version;
      }
      this.#known = now;
    });
    return saved.finally(() => writer.abandon());
  }

  #unchanged(path: Bytes, found: Found | undefined): Entry | undefined {
    const known = this.#known.get(path);
    return found?.stamp !== undefined && found.stamp === known?.stamp ? known.entry : undefined;
  }

  async #read(path: Bytes, { stamp: _, ...found }: Found, writer: BlobWriter): Promise<Entry> {
    if (found.kind !== "file" || found.size === 0) return { ...found, chunks: [] };
    return pinned(`${this.#root}/${path}`, async (name, stats) => {
      await keepReadable(name, stats);
      // It may still be growing, and was counted against the cap at this size.
      const content = createReadStream(raw(name), {
        end: found.size - 1,
        highWaterMark: Math.min(found.size, CHUNK_BYTES),
      });
      return { ...found, ...(await writer.add(content)) };
    });
  }
}
