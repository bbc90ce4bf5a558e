import type { TranscriptEntry } from "../../db/tables/transcripts.ts";
import type { NewEvent } from "../log/append-events.ts";

/** Long enough for most steps. Nothing waits for the commit that is made then. */
const SAVE_MS = 2000;

/** What a lease holds back, to store with a later commit. The journal can rebuild a turn without it. */
export class Unsaved {
  /** Streams have been told of these. */
  events: NewEvent[] = [];
  /** Of the main transcript. */
  entries: TranscriptEntry[] = [];
  readonly #save: () => void;
  #timer: NodeJS.Timeout | undefined;

  /** `save` is called when something has waited too long. */
  constructor(save: () => void) {
    this.#save = save;
  }

  add({ events = [], entries = [] }: Partial<Pick<Unsaved, "events" | "entries">>): void {
    this.events = this.events.concat(events);
    this.entries = this.entries.concat(entries);
    // An entry with no uuid is the CLI's own bookkeeping, and no part of the conversation.
    if (events.length > 0 || entries.some(({ uuid }) => uuid)) this.#timer ??= setTimeout(this.#save, SAVE_MS).unref();
  }

  take(withEntries: boolean): Pick<Unsaved, "events" | "entries"> {
    const taken = { events: this.events.splice(0), entries: withEntries ? this.entries.splice(0) : [] };
    if (withEntries || !this.entries.some(({ uuid }) => uuid)) {
      clearTimeout(this.#timer);
      this.#timer = undefined;
    }
    return taken;
  }
}
