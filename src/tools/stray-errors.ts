// Catches what the operator's code throws outside any call: a rejection left unhandled, a throw in a timer, an 'error'
// event that nobody hears. Any other such error takes its usual course, so Tenantry's own bugs still end the process.
import { AsyncLocalStorage } from "node:async_hooks";
import { inspect } from "node:util";

type Report = (error: Error) => void;

const origin = new AsyncLocalStorage<{ report: Report }>();
let tracked = 0;
let listening = false;

/**
 * Before Node 24, the storage slows every promise while it is on. Whatever a piece of work started holds that work's
 * mark, so once every mark has been collected there is nothing left to follow.
 */
const marks = new FinalizationRegistry<void>(() => {
  if (--tracked === 0) origin.disable();
});

/** Runs `work`. An error that nothing catches, in it or in what it starts, goes to `report`, however much later. */
export function catchingStrays<T>(report: Report, work: () => T): T {
  if (!listening) listen();
  const mark = { report };
  tracked++;
  marks.register(mark);
  return origin.run(mark, work);
}

/**
 * A listener would not do. With one, Node no longer ends the process for anybody's error nor heeds
 * `--unhandled-rejections`, and the listeners of a program that embeds Tenantry would still hear the tool's.
 */
function listen(): void {
  listening = true;
  const emit = process.emit as (this: unknown, ...args: unknown[]) => boolean;
  process.emit = function (this: unknown, ...args: unknown[]): boolean {
    const [event, error, kind] = args;
    const mark = (event === "uncaughtException" || event === "unhandledRejection") && origin.getStore();
    if (!mark) return emit.apply(this, args);
    // With `--unhandled-rejections=strict`, one rejection comes as both events.
    if (kind !== "unhandledRejection") tell(mark.report, error);
    return true;
  } as typeof process.emit;
}

/** A throw from here would end the process after all, and reading what was thrown can run the operator's code again. */
function tell(report: Report, error: unknown): void {
  try {
    report(
      error instanceof Error ? error : new Error(typeof error === "string" ? error : inspect(error, { depth: 0 })),
    );
  } catch {
    report(new Error("It threw a value that cannot be shown."));
  }
}
