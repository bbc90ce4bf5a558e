import { createStore } from "./store.ts";

const TICK_MS = 15_000;

/** Ticks while the tab is in view, for what goes out of date with no event, such as "5 minutes ago". */
export const clock = createStore(0);
setInterval(() => document.hidden || clock.set(clock.get() + 1), TICK_MS);
