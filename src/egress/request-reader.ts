import type { RequestBody } from "./conversation/messages.ts";

const MESSAGES = Buffer.from(',"messages":[');
const COMMA = ",".charCodeAt(0);
/** The CLI moves its cache breakpoints among the last few messages. */
const UNSTABLE = 4;
/** A larger request is mostly files, which are quick to parse and costly to keep. */
const MAX_KEPT_BYTES = 1_000_000;

interface Kept {
  /** The last request, from its first message on. */
  bytes: Buffer;
  messages: RequestBody["messages"];
  /** Where each message ends in `bytes`, with its comma. */
  ends: number[];
}

/**
 * Parses the requests of one conversation. Each repeats the last one's messages, and those whose bytes are the same come back as
 * the same objects, so that neither the parse nor what is worked out from them is done again. They must not be changed.
 */
export function requestReader(): (request: Buffer) => RequestBody {
  let kept: Kept | undefined;
  return (request) => {
    const at = request.indexOf(MESSAGES);
    if (at < 0 || request.length > MAX_KEPT_BYTES) return JSON.parse(request.toString());
    const start = at + MESSAGES.length;
    const bytes = request.subarray(start);
    const count = kept ? countRepeated(kept, bytes) : 0;
    const ends = kept?.ends.slice(0, count) ?? [];
    const body: RequestBody = JSON.parse(request.toString("utf8", 0, start) + bytes.toString("utf8", ends.at(-1)));
    if (!Array.isArray(body.messages)) return body;

    for (const message of body.messages) {
      const [from, own] = [ends.at(-1) ?? 0, Buffer.from(JSON.stringify(message))];
      const to = from + own.length;
      if (bytes[to] !== COMMA || !own.equals(bytes.subarray(from, to))) break;
      ends.push(to + 1);
    }
    const messages = (kept?.messages.slice(0, count) ?? []).concat(body.messages);
    kept = { bytes, messages, ends };
    return { ...body, messages };
  };
}

function countRepeated({ bytes: before, ends }: Kept, bytes: Buffer): number {
  for (let count = ends.length; count > Math.max(0, ends.length - UNSTABLE); count--) {
    const end = ends[count - 1];
    if (before.subarray(0, end).equals(bytes.subarray(0, end))) return count;
  }
  return 0;
}
