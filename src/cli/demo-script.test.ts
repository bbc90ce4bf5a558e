import { expect, test } from "vitest";
import { demoScript } from "./demo-script.ts";

const order = { order: "A-1001", item: "Bag", status: "shipped", total: 89, refunded: 9 };
const afterLookup = (prompt) => demoScript({ prompt, results: [{ tool: "lookup", text: JSON.stringify([order]) }] });

test.each([
  ["Refund $20 of A-1001", 20],
  ["a-1001: REFUND 12.50.", 12.5],
  ["refund Ａ－１００１ ５", 5],
  ["Please refund A-1001", 80],
])("%s refunds %d", (prompt, amount) => {
  expect(afterLookup(prompt).calls).toEqual([{ tool: "refund", input: { order: "A-1001", amount } }]);
});

test.each(["Refund 12,50 of A-1001", "Refund -5 of A-1001", "Where is A-1001?", "Refund me"])(
  "%s refunds nothing",
  (prompt) => {
    expect(afterLookup(prompt)).toEqual({ text: expect.any(Array), chunkDelayMs: expect.any(Number) });
  },
);
