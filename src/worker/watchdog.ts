import type { Caps } from "../config/settings.ts";
import type { Gauge } from "../sandbox/gauge.ts";

const PAUSE_MS = 250;
/** However large the workspace, looking takes no more than a fifth of the time. */
const REST_FACTOR = 4;

export interface Watched {
  gauge(): Promise<Gauge>;
  /** Whether its files are over their cap. */
  overflows(): Promise<boolean>;
  bite(cap: keyof Caps): void;
}

/** Holds one process to its caps. It looks only while a command runs, or something that one left behind. */
export class Watchdog {
  readonly #watched: Watched;
  #commandRuns: () => boolean = () => false;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(watched: Watched) {
    this.#watched = watched;
  }

  /** Keeps looking for as long as `commandRuns`, and after that for as long as the sandbox is busy. */
  watch(commandRuns: () => boolean): void {
    this.#commandRuns = commandRuns;
    if (!this.#timer) this.#lookIn(PAUSE_MS);
  }

  /** Looks once, and gives whether the sandbox is busy. Never rejects. */
  async check(): Promise<boolean> {
    if (this.#stopped) return false;
    try {
      const { hit, busy } = await this.#watched.gauge();
      const cap = hit ?? ((await this.#watched.overflows()) ? "workspace" : undefined);
      if (cap && !this.#stopped) this.#watched.bite(cap);
      return busy;
    } catch {
      return true;
    }
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #lookIn(ms: number): void {
    this.#timer = setTimeout(async () => {
      const began = Date.now();
      const busy = await this.check();
      this.#timer = undefined;
      if (!this.#stopped && (busy || this.#commandRuns())) this.#lookIn(PAUSE_MS + REST_FACTOR * (Date.now() - began));
    }, ms);
  }
}
