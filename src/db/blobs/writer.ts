import { sql } from "kysely";
import type { Queries, Tx } from "../database.ts";
import { newId } from "../ids.ts";
import { type Blobs, hashOf } from "./blobs.ts";
import { inParallel } from "./in-parallel.ts";

/** Part of the stored format only in that another size would store the same files a second time. */
export const CHUNK_BYTES = 2 * 1024 * 1024;
export const BATCH = { bytes: 4 * CHUNK_BYTES, blobs: 500 };

/** Stores content ahead of the transaction that will refer to it, and keeps it from being collected until then. */
export class BlobWriter {
  readonly #blobs: Blobs;
  readonly #tenant: string;
  readonly #seen = new Set<string>();
  readonly #pinned: string[] = [];
  #batch = new Map<string, Uint8Array>();
  #bytes = 0;

  constructor(blobs: Blobs, tenant: string) {
    this.#blobs = blobs;
    this.#tenant = tenant;
  }

  /** Reads `content` to its end, holding no more than a few chunks of it. */
  async add(content: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<{ chunks: string[]; size: number }> {
    const chunks: string[] = [];
    let size = 0;
    for await (const data of rechunk(content)) {
      const hash = hashOf(data);
      chunks.push(hash);
      size += data.length;
      if (this.#seen.has(hash)) continue;
      this.#seen.add(hash);
      this.#batch.set(hash, data);
      this.#bytes += data.length;
      if (this.#bytes >= BATCH.bytes || this.#batch.size >= BATCH.blobs) await this.flush();
    }
    return { chunks, size };
  }

  /** Call this after the last `add`, outside any transaction. */
  async flush(): Promise<void> {
    const batch = this.#batch;
    this.#batch = new Map();
    this.#bytes = 0;
    if (batch.size === 0) return;
    const { queries, place, at } = this.#blobs;
    const stored = await pin(
      queries,
      sql`tenant_id = ${this.#tenant} and state = 'ready' and hash = any(${[...batch.keys()]}::text[])`,
      1,
    );
    for (const { key, hash } of stored) {
      this.#pinned.push(key);
      batch.delete(hash);
    }
    if (batch.size === 0) return;

    // The row comes first, so that an upload that is cut off can be found and removed.
    const rows = [...batch.keys()].map((hash) => ({
      key: newId("blob"),
      tenant_id: this.#tenant,
      hash,
      place,
      state: "uploading" as const,
    }));
    const keys = rows.map(({ key }) => key);
    await queries.insertInto("blobs").values(rows).execute();
    await inParallel(rows, ({ key, hash }) => at(place).put(key, batch.get(hash) as Uint8Array));
    await queries.updateTable("blobs").set({ state: "ready" }).where("key", "in", keys).execute();
    this.#pinned.push(...keys);
  }

  /** Call this in the transaction that refers to the content. */
  async release(tx: Tx): Promise<void> {
    await this.#unpin(tx);
  }

  /** Lets the content be collected now, and not in a day, unless `release` was called. True if there was any. */
  abandon(): Promise<boolean> {
    // If this fails, so did the write that it follows, and that is the error to report.
    return this.#unpin(this.#blobs.queries).catch(() => false);
  }

  async #unpin(queries: Queries): Promise<boolean> {
    const keys = this.#pinned.splice(0);
    if (keys.length > 0) await pin(queries, sql`key = any(${keys}::text[])`, -1);
    return keys.length > 0;
  }
}

/** Locks in the order of the keys, so that two writers of the same content cannot deadlock. */
async function pin(
  queries: Queries,
  which: ReturnType<typeof sql>,
  by: number,
): Promise<{ key: string; hash: string }[]> {
  const { rows } = await sql<{ key: string; hash: string }>`
    update blobs set pins = pins + ${by}, pinned_at = clock_timestamp()
    where key in (select key from blobs where ${which} order by key for update)
    returning key, hash`.execute(queries);
  return rows;
}

async function* rechunk(content: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): AsyncGenerator<Buffer> {
  let parts: Uint8Array[] = [];
  let size = 0;
  for await (const part of content) {
    parts.push(part);
    size += part.length;
    if (size < CHUNK_BYTES) continue;
    let rest = Buffer.concat(parts);
    for (; rest.length >= CHUNK_BYTES; rest = rest.subarray(CHUNK_BYTES)) yield rest.subarray(0, CHUNK_BYTES);
    [parts, size] = [[rest], rest.length];
  }
  if (size > 0) yield Buffer.concat(parts);
}
