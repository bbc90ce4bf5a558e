import { expect, test } from "vitest";
import { MAX_CALLERS, minuteCounter, PER_MINUTE } from "./minute-counter.ts";

test("an address that has sent too many waits for the next minute, and holds up no other", () => {
  const count = minuteCounter();
  expect(Array.from({ length: PER_MINUTE }, () => count("a", 0)).filter(Boolean)).toEqual([]);
  expect([count("a", 20_000), count("b", 20_000), count("a", 60_000)]).toEqual([40, undefined, undefined]);
});

test("addresses beyond those that are remembered share one count", () => {
  const count = minuteCounter();
  const waits = Array.from({ length: MAX_CALLERS + PER_MINUTE + 1 }, (_, index) => count(String(index), 0));
  expect(waits.filter(Boolean)).toEqual([60]);
});
