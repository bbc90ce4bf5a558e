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

test.each([
  ['has now run. Its result: "Refunded $5.00."', "A manager agreed. Refunded $5.00."],
  [
    'has now run. An approver edited it. Its input became: {"amount":4}. Its result: "Done."',
    "A manager changed the amount. Done.",
  ],
  ['was denied, and has not run. Its result: "It said \\"no\\"."', 'Your refund was not made. It said "no".'],
])("a call that waited and %s is reported", (ending, said) => {
  const prompt = `<server-notice>\n- Your call of refund (call_1), which waited, ${ending}\n</server-notice>`;
  expect(demoScript({ prompt, results: [] }).text.join("")).toBe(said);
});
