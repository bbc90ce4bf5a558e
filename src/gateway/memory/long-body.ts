import { finished } from "node:stream";
import type { Logger } from "pino";
import { CHUNK_BYTES } from "../../db/blobs/writer.ts";
import type { Http } from "../context.ts";
import { SMALL_BYTES } from "./budgets.ts";
import { holdOf } from "./holds.ts";
import { pacedBody } from "./paced-body.ts";

/** For what is behind the pieces: a few pages of rows, and a chunk of a file. */
const HELD_BYTES = 4 * CHUNK_BYTES;

/** Text of any length as a response's body. If it fails, the connection is cut, so that no client takes a part for the whole. */
export function longBody(http: Http, log: Logger, pieces: AsyncIterable<string>): ReadableStream<Uint8Array> {
  const { outgoing } = http.env;
  const hold = holdOf(http, "streams");
  finished(outgoing, hold.close);
  async function* parts(): AsyncGenerator<string> {
    if (!(await hold.take(HELD_BYTES))) return;
    let text = "";
    try {
      for await (const piece of pieces) {
        text += piece;
        if (text.length < SMALL_BYTES) continue;
        yield text;
        text = "";
      }
      yield `${text}\n`;
    } catch (err) {
      log.warn({ err, request_id: http.var.requestId }, "an answer was cut short");
      outgoing.destroy();
    }
  }
  return pacedBody(http, parts());
}
