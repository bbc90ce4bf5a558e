import { createParser } from "eventsource-parser";
import type { Dispatcher } from "undici";
import { AWS_EVENT_STREAM, asServerSentEvents } from "./providers/event-stream.ts";
import type { StepReader, StreamEvent } from "./step-stream.ts";

interface Read {
  /** As the plain Messages API would have sent it. */
  text: string;
  streams: boolean;
  /** The data of the stream's error event, if it has one. */
  error?: string | undefined;
}

/** Reads a provider's response to its end. Throws if it breaks off. */
export async function readResponse(
  { statusCode, headers, body }: Dispatcher.ResponseData,
  reader: StepReader,
  onEvent: (event: StreamEvent) => void,
): Promise<Read> {
  const type = statusCode === 200 ? String(headers["content-type"]) : "";
  const binary = type.startsWith(AWS_EVENT_STREAM);
  if (!binary && !type.startsWith("text/event-stream")) {
    // Bedrock's runtime has a name of its own for a count of tokens.
    return { text: (await body.text()).replace(/^\{\s*"inputTokens"/, '{"input_tokens"'), streams: false };
  }

  let text = "";
  let error: string | undefined;
  const parser = createParser({
    onEvent({ data }) {
      const event: StreamEvent = JSON.parse(data);
      reader.add(event);
      onEvent(event);
      if (event.error) error = data;
    },
  });
  const decoder = new TextDecoder();
  try {
    for await (const chunk of binary ? asServerSentEvents(body) : body) {
      const piece = typeof chunk === "string" ? chunk : decoder.decode(chunk, { stream: true });
      text += piece;
      parser.feed(piece);
      if (error) return { text, streams: true, error };
    }
  } catch (cause) {
    if (!reader.complete) throw cause;
  }
  if (!reader.complete) throw new Error("its response ended early");
  return { text, streams: true };
}
