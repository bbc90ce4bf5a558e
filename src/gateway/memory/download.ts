import { finished } from "node:stream";
import { type Blobs, readChunks } from "../../db/blobs/blobs.ts";
import { CHUNK_BYTES } from "../../db/blobs/writer.ts";
import type { Http } from "../context.ts";
import { SMALL_BYTES } from "./budgets.ts";
import { holdOf } from "./holds.ts";
import { type Pieces, pacedBody, piecesOf } from "./paced-body.ts";

/** Stored content as a response's body. It waits for room before each chunk, so a caller's downloads take turns. */
export function downloadBody(
  http: Http,
  blobs: Blobs,
  tenant: string,
  { chunks, size }: { chunks: readonly string[]; size: number },
): ReadableStream<Uint8Array> {
  const hold = holdOf(http, "streams");
  finished(http.env.outgoing, hold.close);
  const read = async (hash: string): Promise<Pieces> =>
    piecesOf((await readChunks(blobs, tenant, [hash]).next()).value);
  async function* parts(): AsyncGenerator<Pieces> {
    for (const hash of chunks) {
      if (size > SMALL_BYTES && !(await hold.take(Math.min(size, CHUNK_BYTES)))) return;
      yield await read(hash);
      hold.resize(0);
    }
  }
  return pacedBody(http, parts());
}
