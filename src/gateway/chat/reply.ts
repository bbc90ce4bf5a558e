import { textIn } from "../../clients/content.ts";
import { inPlainWords, noteIn } from "../../clients/status-text.ts";
import type { EventBody, Preview, StoredEvent } from "../../sessions/log/events.ts";
import { isOnStream } from "../../sessions/threads/views.ts";
import type { Ask } from "./ask.ts";
import type { Lookups } from "./lookups.ts";
import type { End, Part } from "./parts.ts";
import { ReplyCalls } from "./reply-calls.ts";

type Idle = Extract<EventBody, { type: "session.status_idle" }>;

const STOPS: Partial<Record<Idle["stop_reason"]["type"], string>> = {
  refusal: "The assistant cannot help with that.",
  budget_reached: "The assistant has reached its spending limit. It goes on once that is raised.",
};

/** Turns a stretch of a session's log, and its previews, into what a front end shows. */
export class Reply {
  readonly calls: ReplyCalls;
  readonly #lookups: Lookups;
  /** How much has been sent of each text that is under way. */
  readonly #texts = new Map<string, number>();
  #inStep = false;
  /** Since when built-ins have run, which may have written outputs. */
  #builtinsSince: Date | undefined;
  #ending: Omit<End, "is" | "own"> = { stopped: false, error: undefined, output: undefined };

  constructor(lookups: Lookups, results: Ask["results"] = []) {
    this.#lookups = lookups;
    this.calls = new ReplyCalls(
      lookups,
      results.map(({ call }) => call),
    );
  }

  preview(preview: Preview): Part[] {
    return preview.kind === "text" ? this.#write(preview.id, preview.text) : [];
  }

  async event(event: StoredEvent): Promise<Part[]> {
    if (!isOnStream(event)) return [];
    const { id, seq, body, sender, processed_at } = event;
    if (body.type === "agent.tool_use" || body.type === "user.tool_confirmation")
      this.#builtinsSince ??= processed_at as Date;
    const ofCall = await this.calls.partsOf(event);
    if (ofCall) return ofCall;
    switch (body.type) {
      case "agent.message": {
        const text = textIn(body.content);
        const user = sender?.user ?? "";
        if (body.person)
          return [{ is: "data", kind: "person", id, data: { name: body.person.name ?? user, user, text } }];
        const rest = this.#write(id, text.slice(this.#texts.get(id) ?? 0));
        this.#texts.delete(id);
        return [...rest, { is: "text ends", id }];
      }
      case "agent.thinking":
        return noteIn(body) ? [...this.#step(), { is: "progress", id, text: noteIn(body) }] : [];
      case "span.model_request_end":
      case "session.status_rescheduled": {
        // A response's texts are stored ahead of its end, so any that is still open has no event.
        const ids = [...this.#texts.keys()];
        this.#texts.clear();
        this.#inStep = false;
        return ids.length > 0 ? [{ is: "text withdrawn", ids, seq }] : [];
      }
      case "session.updated":
        return "handoff" in body ? [{ is: "data", kind: "handoff", id, data: body.handoff }] : [];
      case "session.status_running":
        if (body.event_id) this.#ending = { stopped: false, error: undefined, output: undefined };
        return [];
      case "session.error":
        if (body.error.retry_status.type === "retrying") return [status(inPlainWords(body.error))];
        this.#ending.error = inPlainWords(body.error);
        return [];
      case "session.status_idle":
        return this.#idle(body, processed_at as Date);
      default:
        return [];
    }
  }

  end(error = this.#ending.error): Part[] {
    const unfinished = [...this.#texts.keys()].map((id): Part => ({ is: "text ends", id }));
    return [...unfinished, { is: "end", ...this.#ending, error, own: this.calls.own }];
  }

  async #idle({ stop_reason: stop, output, turns_left, stopped }: Idle, at: Date): Promise<Part[]> {
    this.#ending.output ??= output;
    this.#ending.stopped ||= stopped === true;
    if (turns_left !== undefined) this.calls.dropClientCallsBut("event_ids" in stop ? stop.event_ids : []);
    const outputs = this.#builtinsSince ? await this.#lookups.outputs(this.#builtinsSince, at) : [];
    this.#builtinsSince = undefined;
    const files = outputs.map(({ id, ...file }): Part => ({ is: "file", id, file }));
    const said = STOPS[stop.type];
    if (stop.type === "refusal") this.#ending.error = said;
    return said && stop.type !== "refusal" ? [...files, status(said)] : files;
  }

  #write(id: string, text: string): Part[] {
    const sent = this.#texts.get(id);
    this.#texts.set(id, (sent ?? 0) + text.length);
    const opening: Part[] = sent === undefined ? [...this.#step(), { is: "text begins", id }] : [];
    return text ? [...opening, { is: "text", id, text }] : opening;
  }

  #step(): Part[] {
    if (this.#inStep) return [];
    this.#inStep = true;
    return [{ is: "step" }];
  }
}

/** Why nothing is happening. There is one at a time, and it is no part of the conversation. */
export const status = (text: string): Part => ({ is: "data", kind: "status", id: "status", data: { text } });
