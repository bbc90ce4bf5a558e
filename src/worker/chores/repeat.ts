import { WakeSignal } from "../../db/wake-signal.ts";

/** In milliseconds. */
export type Interval = number | (() => number);

export interface Repeating {
  /** Runs it again as soon as it is free. */
  now(): void;
  stop(): Promise<void>;
}

/** Runs `work` at once and then every `ms`, never twice at a time, and whether or not it fails. */
export function repeat(ms: Interval, work: () => Promise<unknown>, report: (error: unknown) => void): Repeating {
  const wake = new WakeSignal();
  let stopped = false;
  const loop = (async () => {
    while (!stopped) {
      await work().catch(report);
      await wake.wait(typeof ms === "number" ? ms : ms());
    }
  })();
  return {
    now: wake.raise,
    stop() {
      stopped = true;
      wake.raise();
      return loop;
    },
  };
}
