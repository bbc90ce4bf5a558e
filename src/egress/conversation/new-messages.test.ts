import { expect, test } from "vitest";
import { RESUMED } from "./messages.ts";
import { messagesAfter } from "./new-messages.ts";

const text = (text) => ({ type: "text", text });
const reply = { role: "assistant", content: [{ type: "tool_use", id: "a", name: "pay", input: {} }] };
const result = { type: "tool_result", tool_use_id: "a", content: [text("paid")] };
const SAME = "# Environment\nLinux";
const sent = [{ role: "user", content: [text("Pay")] }, { role: "system", content: [text(SAME)] }, reply];
const exchange = { messages: JSON.stringify(sent).slice(1, -1), reply: { calls: ["a"] } };
const answer = { role: "user", content: [result] };

test("what the CLI says at a wake comes at the end, as far as it is new", () => {
  const date = "Today's date is 2031-01-02.";
  const wake = [
    { role: "user", content: [text("Pay"), RESUMED] },
    { role: "system", content: [text(`${SAME}\n\n${date}`)] },
  ];
  expect(messagesAfter([...wake, reply, answer], exchange)).toEqual([
    answer,
    { role: "system", content: [text(date)] },
  ]);
});

test("on a model with no system messages, it follows the results", () => {
  const date = text("<system-reminder>Today's date is 2031-01-02.</system-reminder>");
  const wake = { role: "user", content: [text("Pay"), date, RESUMED] };
  expect(messagesAfter([wake, reply, answer], exchange)).toEqual([{ role: "user", content: [result, date] }]);
});
