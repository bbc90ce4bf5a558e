import { expect, test } from "vitest";
import { StepEvents } from "./step-events.ts";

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

test("thinking that was previewed gets its event, though it turns out empty", () => {
  const empty = { type: "thinking", thinking: "", signature: "" };
  const usage = { output_tokens_details: { thinking_tokens: 0 } };
  const shown = new StepEvents();
  const previews = [0, 1].flatMap((index) =>
    shown.previews({ type: "content_block_start", index, content_block: empty }),
  );
  expect(previews).toHaveLength(1);
  expect(shown.events({ id: "msg", model: "model", content: [empty, empty], stop_reason: null, usage })).toEqual([
    { id: previews[0].id, body: bare },
  ]);
});
