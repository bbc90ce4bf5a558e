import { toldEvents } from "../../sessions/log/append-events.ts";
import type { EarlyEvent, Preview, StoredEvent } from "../../sessions/log/events.ts";

/** Counts each notice as it was sent, so that many tiny previews are bounded too. */
const MAX_WAITING_CHARS = 256 * 1024;
const REMEMBERED_EVENTS = 64;

/**
 * What one stream has heard and not yet acted on, in order: previews, new events, and calls to look at the log again. The
 * previews it gives out for an event are always a start and then an unbroken beginning of its text.
 */
export class Backlog {
  readonly #wanted: readonly string[];
  readonly #items: ({ heard: Preview | EarlyEvent | StoredEvent[]; size: number } | "look")[] = [];
  /** For the latest events, whether more of their text may follow. */
  readonly #open = new Map<string, boolean>();
  #size = 0;

  constructor(wantedTypes: readonly string[]) {
    this.#wanted = wantedTypes;
  }

  /** Takes a notice from the session's stream topic. */
  hear(notice: string): void {
    if (notice.startsWith("[") && this.#size + notice.length <= MAX_WAITING_CHARS) {
      this.#items.push({ heard: toldEvents(notice), size: notice.length });
      this.#size += notice.length;
      return;
    }
    if (!notice.startsWith("{")) {
      if (this.#items.at(-1) !== "look") this.#items.push("look");
      return;
    }
    const preview = JSON.parse(notice) as Preview | EarlyEvent;
    if (preview.kind === "early") {
      // A reader that is behind will find it in the log.
      if (this.#items.length < REMEMBERED_EVENTS) this.#items.push({ heard: preview, size: 0 });
      return;
    }
    const open = this.#open.get(preview.id);
    if (preview.kind === "start" ? open !== undefined || !this.#wanted.includes(preview.type) : !open) return;
    const fits = this.#size + notice.length <= MAX_WAITING_CHARS;
    this.#remember(preview.id, fits);
    if (!fits) return;
    this.#items.push({ heard: preview, size: notice.length });
    this.#size += notice.length;
  }

  next(): Preview | EarlyEvent | StoredEvent[] | "look" | undefined {
    const item = this.#items.shift();
    if (typeof item !== "object") return item;
    this.#size -= item.size;
    return item.heard;
  }

  /**
   * Ends the previews of a stored event that is about to be sent, and gives those that must go out first: a look at
   * the log can find an event whose previews are still waiting here.
   */
  conclude(id: string, type: string): Preview[] {
    if (!this.#wanted.includes(type)) return [];
    this.#remember(id, false);
    const length =
      this.#items.findLastIndex((item) => item !== "look" && "id" in item.heard && item.heard.id === id) + 1;
    // The events and looks among them are earlier ones, which have been sent.
    return Array.from({ length }, () => this.next()).filter(
      (item): item is Preview => typeof item === "object" && !Array.isArray(item) && item.kind !== "early",
    );
  }

  #remember(id: string, open: boolean): void {
    this.#open.set(id, open);
    if (this.#open.size > REMEMBERED_EVENTS) this.#open.delete(this.#open.keys().next().value as string);
  }
}
