import type { Step } from "../../db/tables/calls.ts";
import { isThinking } from "../../egress/conversation/messages.ts";
import { isBilling, type ProviderFailure } from "../../egress/failure.ts";
import type { StreamEvent } from "../../egress/step-stream.ts";
import { type NewEvent, newEventId } from "../../sessions/log/append-events.ts";
import type { EventBody, Preview, SessionError } from "../../sessions/log/events.ts";
import type { MeteredRequest } from "../../sessions/spend/meter.ts";
import type { Write } from "../../sessions/state/apply.ts";
import { NANOS_PER_USD } from "../../tenants/prices.ts";

/** Turns one model response into what clients see: previews while it streams, then events under the same ids. */
export class StepEvents {
  readonly #ids = new Map<number | undefined, string>();
  /** The text that has been previewed, by its event's id. */
  readonly #texts = new Map<string, string>();
  readonly #notes: boolean;
  readonly #from: Pick<Preview, "thread">;
  #thinks = false;

  /** With `notes`, the text of a thinking block is shown, as a note on what the agent does next. */
  constructor(notes: boolean = true, thread?: string) {
    this.#from = thread ? { thread } : {};
    this.#notes = notes;
  }

  previews({ type, index, content_block, delta }: StreamEvent): Preview[] {
    const opened = type === "content_block_start" && content_block;
    // A block that starts out signed is already over.
    if (opened && isThinking(opened) && !opened.signature && !this.#thinks) {
      this.#thinks = true;
      return [this.#start(index, "agent.thinking")];
    }
    if (delta?.type !== "text_delta" || typeof delta.text !== "string" || !delta.text) return [];
    const start = this.#ids.has(index) ? [] : [this.#start(index, "agent.message")];
    const id = this.#ids.get(index) as string;
    const before = this.#texts.get(id) ?? "";
    this.#texts.set(id, before + delta.text);
    return [...start, { kind: "text", id, text: delta.text, at: before.length, ...this.#from }];
  }

  /** The previews of all the text so far. */
  soFar(): Preview[] {
    return [...this.#texts].flatMap(([id, text]): Preview[] => [
      { kind: "start", id, type: "agent.message", ...this.#from },
      { kind: "text", id, text, at: 0, ...this.#from },
    ]);
  }

  /** The write that keeps what was previewed of a response that an interrupt cut off. The model hears how far it got. */
  stopped(): Write {
    return {
      events: [...this.#texts].map(([id, text]) => ({
        id,
        body: { type: "agent.message", content: [{ type: "text", text: text.toWellFormed() }], stopped: true },
      })),
      changes: [...this.#texts.keys()].map((id) => ({ type: "note", id })),
    };
  }

  events(step: Step): NewEvent[] {
    // A model signs an empty block before each call, even when it has not thought. Those are no news, unless previewed.
    const thought = (step.usage.output_tokens_details as { thinking_tokens?: number } | null)?.thinking_tokens !== 0;
    const first = step.content.findIndex(isThinking);
    return step.content.flatMap((block, index): NewEvent[] => {
      const { type, text, thinking } = block;
      const id = this.#ids.get(index);
      if (isThinking(block) && this.#notes && typeof thinking === "string" && thinking.trim())
        return [{ id, body: { type: "agent.thinking", content: [{ type: "text", text: thinking }] } }];
      if (thinking === "" && !id && (!thought || index > first)) return [];
      if (isThinking(block)) return [{ id, body: { type: "agent.thinking" } }];
      return type === "text" && text ? [{ id, body: { type: "agent.message", content: [{ type, text }] } }] : [];
    });
  }

  #start(index: number | undefined, type: "agent.message" | "agent.thinking"): Preview {
    const id = newEventId();
    this.#ids.set(index, id);
    return { kind: "start", id, type, ...this.#from };
  }
}

export function spanEnd(
  startId: string,
  { model, tokens, cost, estimated }: MeteredRequest,
  failed: boolean,
): EventBody {
  return {
    type: "span.model_request_end",
    model_request_start_id: startId,
    is_error: failed,
    model,
    cost_usd: cost === null ? null : cost / NANOS_PER_USD,
    ...(estimated && { estimated }),
    model_usage: {
      input_tokens: tokens.input_tokens,
      output_tokens: tokens.output_tokens,
      cache_read_input_tokens: tokens.cache_read_tokens,
      cache_creation_input_tokens: tokens.cache_write_5m_tokens + tokens.cache_write_1h_tokens,
    },
  };
}

const ERROR_TYPES: Record<number, SessionError["type"]> = {
  429: "model_rate_limited_error",
  529: "model_overloaded_error",
};

/** For a failure that the turn goes on after. */
export function errorOf(failure: ProviderFailure): SessionError {
  const { status = 0, message } = failure;
  const known = failure.type === "overloaded_error" ? ERROR_TYPES[529] : ERROR_TYPES[status];
  const type = isBilling(failure) ? "billing_error" : (known ?? "model_request_failed_error");
  return { type, message, retry_status: { type: "retrying" } };
}
