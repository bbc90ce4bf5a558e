// Bedrock's runtime streams in AWS's binary frames. Each holds one event of the Messages API, in base64.
import type { Readable } from "node:stream";

export const AWS_EVENT_STREAM = "application/vnd.amazon.eventstream";

const frame = (type: string, data: string): string => `event: ${type}\ndata: ${data}\n\n`;

/** The same stream as server-sent events. An exception in it becomes an `error` event. Throws if it is damaged. */
export async function* asServerSentEvents(body: Readable): AsyncGenerator<string> {
  const { EventStreamMarshaller } = await import("@smithy/eventstream-serde-node");
  const utf8Encoder = (bytes: Uint8Array | string): string => Buffer.from(bytes).toString();
  const marshaller = new EventStreamMarshaller({ utf8Encoder, utf8Decoder: (text: string) => Buffer.from(text) });
  const events = marshaller.deserialize<{ bytes?: string; $unknown?: true }>(body, async ({ chunk }) =>
    chunk ? JSON.parse(utf8Encoder(chunk.body)) : { $unknown: true },
  );
  try {
    for await (const { bytes = "" } of events) {
      // The text goes on unparsed. In JSON, a line break can only be between values.
      const data = Buffer.from(bytes, "base64")
        .toString()
        .replace(/[\r\n]/g, " ");
      const type = data && JSON.parse(data).type;
      if (/^\w+$/.test(type ?? "")) yield frame(type, data);
    }
  } catch (thrown) {
    // The marshaller throws a frame that it is not told how to read as a plain Error, under the exception's name.
    const { name, message, constructor: kind } = thrown as Error;
    if (kind !== Error || name === "Error") throw thrown;
    yield frame("error", JSON.stringify({ type: "error", error: { type: name, message: messageIn(message) } }));
  } finally {
    // The marshaller does not pass on that its reader has stopped.
    body.on("error", () => {}).destroy();
  }
}

function messageIn(text: string): string {
  try {
    return String(JSON.parse(text).message ?? text);
  } catch {
    return text;
  }
}
