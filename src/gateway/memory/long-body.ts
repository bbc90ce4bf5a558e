import { finished } from "node:stream";
import type { Logger } from "pino";
import { CHUNK_BYTES } from "../../db/blobs/writer.ts";
import type { Http } from "../context.ts";
import { SMALL_BYTES } from "./budgets.ts";
import { holdOf } from "./holds.ts";
import { type Pieces, pacedBody, piecesOf } from "./paced-body.ts";

/** For what is behind the pieces: a few pages of rows, and a chunk of a file. */
const HELD_BYTES = 4 * CHUNK_BYTES;

/** Text of any length as a response's body. */
export function longBody(http: Http, log: Logger, pieces: AsyncIterable<string>): ReadableStream<Uint8Array> {
  async function* joined(): AsyncGenerator<string> {
    let text = "";
    for await (const piece of pieces) {
      text += piece;
      if (text.length < SMALL_BYTES) continue;
      yield text;
      text = "";
    }
    yield `${text}\n`;
  }
  return longBytes(http, log, joined());
}

/** If `pieces` fails, the connection is cut, so that no client takes a part for the whole. */
export function longBytes(
  http: Http,
  log: Logger,
  pieces: AsyncIterable<string | Uint8Array>,
): ReadableStream<Uint8Array> {
  const { outgoing } = http.env;
  const hold = holdOf(http, "streams");
  finished(outgoing, hold.close);
  async function* parts(): AsyncGenerator<Pieces> {
    if (!(await hold.take(HELD_BYTES))) return;
    try {
      for await (const piece of pieces) yield piecesOf(piece);
    } catch (err) {
      log.warn({ err, request_id: http.var.requestId }, "an answer was cut short");
      outgoing.destroy();
    }
  }
  return pacedBody(http, parts());
}
