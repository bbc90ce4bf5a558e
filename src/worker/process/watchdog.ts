import { realNow } from "../../db/real-time.ts";

const PAUSE_MS = 250;
/** However large the workspace, looking takes no more than a fifth of the time. */
const REST_FACTOR = 4;

/** Repeats a check on a process while a command runs there, or something that one left behind. */
export class Watchdog {
  /** Gives whether the sandbox is busy. It never rejects. */
  readonly #check: () => Promise<boolean>;
  #commandRuns: () => boolean = () => false;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(check: () => Promise<boolean>) {
    this.#check = check;
  }

  watch(commandRuns: () => boolean): void {
    this.#commandRuns = commandRuns;
    if (!this.#timer) this.#lookIn(PAUSE_MS);
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #lookIn(ms: number): void {
    if (this.#stopped) return;
    this.#timer = setTimeout(async () => {
      const began = realNow();
      const busy = await this.#check();
      this.#timer = undefined;
      if (busy || this.#commandRuns()) this.#lookIn(PAUSE_MS + REST_FACTOR * (realNow() - began));
    }, ms);
  }
}
