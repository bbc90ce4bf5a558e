import type { WorkerOptions } from "../context.ts";
import { type Interval, type Repeating, repeat } from "./repeat.ts";

export const POLL_MS = 1000;
export const HOUR_MS = 60 * 60_000;

export interface Chores {
  /** Runs `work` every `ms`, and on each notice of the topics. */
  every(ms: Interval, task: string, work: () => Promise<unknown>, ...topics: string[]): Repeating;
  listen(topic: string, listener: (data: string) => void): void;
  failedTo(task: string): (error: unknown) => void;
  stop(): Promise<void>;
}

/** Repeating work that is stopped together. */
export function startChores({ db, log, metrics }: Pick<WorkerOptions, "db" | "log" | "metrics">): Chores {
  const running: Repeating[] = [];
  const listeners: (() => void)[] = [];
  const chores: Chores = {
    every(ms, task, work, ...topics) {
      const chore = repeat(ms, work, chores.failedTo(task));
      running.push(chore);
      for (const topic of topics) chores.listen(topic, chore.now);
      return chore;
    },
    listen: (topic, listener) => void listeners.push(db.listen(topic, listener)),
    failedTo: (task) => (error) => {
      metrics.faults.inc({ where: "chore" });
      log.warn({ err: error }, `could not ${task}`);
    },
    async stop() {
      for (const stopListening of listeners) stopListening();
      await Promise.all(running.map((chore) => chore.stop()));
    },
  };
  return chores;
}
