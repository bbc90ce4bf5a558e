import { expect, test } from "vitest";
import { StepEvents } from "../src/worker/step-events.ts";

const content = [
  { type: "thinking", thinking: "Looking it up." },
  { type: "thinking", thinking: " \n" },
  { type: "redacted_thinking", data: "eA==" },
];
const bodies = (shown: StepEvents) =>
  shown.events({ id: "msg", model: "model", content, stop_reason: null, usage: {} }).map(({ body }) => body);
const bare = { type: "agent.thinking" };

test("a thinking block gives a note only if it has text and notes are on", () => {
  const noted = { ...bare, content: [{ type: "text", text: "Looking it up." }] };
  expect(bodies(new StepEvents())).toStrictEqual([noted, bare, bare]);
  expect(bodies(new StepEvents(false))).toStrictEqual([bare, bare, bare]);
});
