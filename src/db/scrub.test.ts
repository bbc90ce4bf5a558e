import { expect, test } from "vitest";
import { paced } from "./scrub.ts";

test("those who ask during a scrub share the next one, which begins after it, even if it failed", async () => {
  const ends = [];
  const scrub = paced(() => new Promise((resolve, reject) => ends.push({ resolve, reject })));
  const first = scrub();
  await expect.poll(() => ends.length).toBe(1);
  const later = Promise.all([scrub(), scrub(), scrub()]);
  ends[0].reject(new Error("The disk is full."));
  await expect(first).rejects.toThrow("disk");
  await expect.poll(() => ends.length).toBe(2);
  ends[1].resolve();
  await later;
  expect(ends).toHaveLength(2);
});
