import { toldEvents } from "../../sessions/log/append-events.ts";
import type { EarlyEvent, Preview, StoredEvent } from "../../sessions/log/events.ts";
import type { Hold } from "../memory/byte-budget.ts";

/** Counts each notice as it was sent, so that many tiny previews are bounded too. */
const MAX_WAITING_CHARS = 256 * 1024;
/** A reader that keeps up needs no more, so this much is not asked of the budget. */
const FREE_CHARS = 16 * 1024;
const REMEMBERED_EVENTS = 64;

/**
 * What one stream has heard and not yet acted on, in order: previews, new events, and calls to look at the log again. The
 * previews it gives out for an event are always a start and then an unbroken beginning of its text.
 */
export class Backlog {
  readonly #wanted: readonly string[];
  readonly #items: ({ heard: Preview | EarlyEvent | StoredEvent[]; size: number } | "look")[] = [];
  /** For the latest events, how much of their text has been taken, or false if no more may follow. */
  readonly #open = new Map<string, number | false>();
  readonly #hold: Hold | undefined;
  readonly #thread: string | undefined;
  #size = 0;

  constructor(wantedTypes: readonly string[], hold?: Hold, thread?: string) {
    this.#thread = thread;
    this.#wanted = wantedTypes;
    this.#hold = hold;
  }

  /** Takes a notice from the session's stream topic. */
  hear(notice: string): void {
    if (notice.startsWith("[") && this.#makeRoom(notice)) {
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
    if (preview.thread !== this.#thread) return;
    const taken = this.#open.get(preview.id);
    const news =
      preview.kind === "text"
        ? beyond(preview, taken)
        : taken === undefined && this.#wanted.includes(preview.type) && preview;
    if (!news) return;
    const fits = this.#makeRoom(notice);
    this.#remember(preview.id, fits && (taken || 0) + (news.kind === "text" ? news.text.length : 0));
    if (!fits) return;
    this.#items.push({ heard: news, size: notice.length });
    this.#size += notice.length;
  }

  next(): Preview | EarlyEvent | StoredEvent[] | "look" | undefined {
    const item = this.#items.shift();
    if (typeof item !== "object") return item;
    this.#size -= item.size;
    this.#hold?.resize(Math.max(0, this.#size - FREE_CHARS));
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

  #makeRoom(notice: string): boolean {
    const size = this.#size + notice.length;
    return size <= FREE_CHARS || (size <= MAX_WAITING_CHARS && (this.#hold?.tryTake(size - FREE_CHARS) ?? true));
  }

  #remember(id: string, open: number | false): void {
    this.#open.set(id, open);
    if (this.#open.size > REMEMBERED_EVENTS) this.#open.delete(this.#open.keys().next().value as string);
  }
}

/** The part of a text that follows on what was taken. All of it is sent again whenever another stream opens. */
function beyond(
  { at, ...preview }: Preview & { kind: "text" },
  taken: number | false | undefined,
): Preview | undefined {
  if (typeof taken !== "number" || (at ?? taken) > taken) return undefined;
  const text = preview.text.slice(taken - (at ?? taken));
  return text ? { ...preview, text } : undefined;
}
