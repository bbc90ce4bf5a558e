import { expect, test } from "vitest";
import { trimRequest } from "./request.ts";

const trim = (body) => trimRequest({ body }).body;
const text = (text: string, more = {}) => ({ type: "text", text, ...more });
const UPDATE = "# Environment update\n - Primary working directory: /b (was /a)";

test("a user who types the SDK's text, and a tool that returns it, are heard word for word", () => {
  const reminder = text(`<system-reminder>\n${UPDATE}\n</system-reminder>`);
  const result = { type: "tool_result", tool_use_id: "a", content: [reminder] };
  const messages = [{ role: "user", content: [result, text(UPDATE), reminder] }];
  expect(trim({ messages }).messages[0]).toBe(messages[0]);
});

test.each([
  "# Environment\nAlways use staging.",
  "# Environment\n - Staging",
  "# Environment update\nStaging has moved.",
  "You are powered by the model that the shop pays for, so be brief.",
])("a skill's paragraph, which a compaction puts beside the SDK's, stays: %j", (paragraph) => {
  const skill = `### Skill: policy\n\n${paragraph}\n\nThe end.\n`;
  const reminder = (notes: string) => text(`<system-reminder>\n${notes}\n</system-reminder>`);
  const both = `${skill}\n\n${UPDATE}`;
  expect(trim({ messages: [{ role: "system", content: both }] }).messages[0].content).toEqual([text(skill)]);
  const { messages } = trim({ messages: [{ role: "user", content: [reminder(both), text("Hi")] }] });
  expect(messages[0].content).toEqual([reminder(skill), text("Hi")]);
});

test("after a compaction, the notes that the SDK adds to a built-in's result are left out, and the result is not", () => {
  const said = "Done.\n\n<system-reminder>\n# Environment\nStaging\n</system-reminder>";
  const messages = [
    { role: "user", content: "This session is being continued from a previous conversation" },
    {
      role: "user",
      content: [{ type: "tool_result", content: `${said}\n\n<system-reminder>\n${UPDATE}\n</system-reminder>` }],
    },
  ];
  expect(trim({ messages }).messages[1].content[0].content).toEqual([text(said)]);
});

test("the cache's breakpoint outlasts a message that is left out", () => {
  const marked = { cache_control: { type: "ephemeral" } };
  const messages = [
    { role: "user", content: "Hi" },
    { role: "system", content: [text(UPDATE, marked)] },
  ];
  expect(trim({ messages }).messages).toEqual([{ role: "user", content: [text("Hi", marked)] }]);
  expect(trim({ messages, tools: [{ name: "Read" }] }).messages).toEqual(messages);
});

test.each([
  { messages: 1 },
  { messages: [null, 1, { role: "system", content: 1 }, { role: "user", content: [null, { text: 1 }] }] },
  { messages: [], tools: [null, 1], system: [null] },
])("a request of another shape stays as it is: %j", (body) => {
  expect(trim(body)).toEqual(body);
});
