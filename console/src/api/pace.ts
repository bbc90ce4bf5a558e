// Waiting, when the server asks for it or cannot be reached.
import { createStore } from "./store.ts";

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;

/** Until when the tenant is over its rate, in epoch milliseconds. */
export const limitedUntil = createStore<number | undefined>(undefined);
let timer: number | undefined;

export function limitFor(seconds: number): void {
  clearTimeout(timer);
  timer = window.setTimeout(() => limitedUntil.set(undefined), seconds * 1000);
  limitedUntil.set(Date.now() + seconds * 1000);
}

export async function limitLifted(): Promise<void> {
  if (limitedUntil.get() === undefined) return;
  await new Promise<void>((resume) => {
    const unsubscribe = limitedUntil.subscribe(() => {
      if (limitedUntil.get() !== undefined) return;
      unsubscribe();
      resume();
    });
  });
}

/** Twice as long after each failure in a row, and uneven, so that a server's clients do not all come back at once. */
export function backOff(failures: number): Promise<void> {
  const ms = Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** (failures - 1)) * (1 - Math.random() / 4);
  return new Promise((resume) => {
    const done = (): void => {
      clearTimeout(pause);
      removeEventListener("online", done);
      resume();
    };
    const pause = setTimeout(done, ms);
    addEventListener("online", done);
  });
}
