// The embedded database asks `Date.now()` for the time. So one shift of `Date` moves SQL, the server and the config's code together.
import { clockShift } from "../db/real-time.ts";

/** A test runner's fake timers may take the place of `Date` at any time, so ours is known by its identity. */
let swap: { real: DateConstructor; shifted: DateConstructor } | undefined;

/** Makes `Date` run `ms` further ahead, or behind if that is negative. It goes on ticking. */
export function shiftDate(ms: number): void {
  if (!swap) {
    const real = Date;
    const now = (): number => real.now() + clockShift.ms;
    const shifted = new Proxy(real, {
      get: (target, key) => (key === "now" ? now : Reflect.get(target, key)),
      construct: (target, args, made) => Reflect.construct(target, args.length > 0 ? args : [now()], made),
      apply: () => new real(now()).toString(),
    });
    swap = { real, shifted };
    globalThis.Date = shifted;
  }
  clockShift.ms += ms;
}

export function restoreDate(): void {
  if (swap && globalThis.Date === swap.shifted) globalThis.Date = swap.real;
  swap = undefined;
  clockShift.ms = 0;
}

export function isDateFaked(): boolean {
  return swap ? globalThis.Date !== swap.shifted : !String(Date).includes("[native code]");
}
