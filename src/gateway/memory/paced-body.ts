import type { Http } from "../context.ts";

/** Small enough that a slow reader is seen to make progress. */
const PIECE_BYTES = 64 * 1024;
/** Pings keep a healthy stream busy, so only a reader that takes nothing at all is silent for this long. */
const STALLED_MS = 120_000;

/**
 * Bytes to send, which are taken out of the array as they go. A suspended generator keeps alive what it last yielded, and
 * with this that is an empty array.
 */
export type Pieces = Uint8Array[];

export function piecesOf(data: string | Uint8Array): Pieces {
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  if (bytes.length <= PIECE_BYTES) return bytes.length > 0 ? [bytes] : [];
  // Copies, since one view would keep the whole alive.
  return Array.from({ length: Math.ceil(bytes.length / PIECE_BYTES) }, (_, n) =>
    Buffer.from(bytes.subarray(n * PIECE_BYTES, (n + 1) * PIECE_BYTES)),
  );
}

/** A response's body, which asks for the next part only once the client has taken the last. */
export function pacedBody(
  http: Http,
  parts: AsyncIterator<string | Pieces> | Iterator<Pieces>,
): ReadableStream<Uint8Array> {
  const { outgoing } = http.env;
  // With nothing unsent, it is the server that keeps the client waiting.
  outgoing.setTimeout(STALLED_MS, () => outgoing.writableLength > 0 && outgoing.destroy());
  let pieces: Pieces = [];
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
    while (pieces.length === 0) {
      const { done, value } = await parts.next();
      if (done) return controller.close();
      pieces = typeof value === "string" ? piecesOf(value) : value;
    }
    controller.enqueue(pieces.shift() as Uint8Array);
  };
  return new ReadableStream({ pull }, { highWaterMark: 0 });
}
