import { expect, test } from "vitest";
import { compose } from "../conversation/compose.ts";
import { bodyJson } from "../conversation/messages.ts";
import { betasIn, DIALECTS, fit } from "./dialects.ts";

const headers = { "anthropic-beta": "mid-conversation-tool-changes-2026-07-01,thinking-display-updates-2026-08-18" };
const opening = [
  { role: "user", content: "Hi" },
  { role: "system", content: "The date." },
];
const reply = [
  { type: "thinking", thinking: "", signature: "signed" },
  { type: "text", text: "Hello." },
];

/** The second request of a conversation that began on `first` with one tool. */
function second(first, next, { tools = ["a"], instructions = [] } = {}) {
  const source = (dialect, names, messages) => {
    const request = fit(dialect, {
      headers,
      body: { model: "claude-sonnet-5-6", tools: names.map((name) => ({ name })), messages },
    });
    return {
      body: request.body,
      betas: betasIn(request),
      dialect: dialect.name,
      marker: "marker",
      exchanges: [],
      instructions: [],
    };
  };
  const exchanges = compose(source(first, ["a"], opening)).answered({ content: reply });
  const messages = [...opening, { role: "assistant", content: reply }, { role: "user", content: "More" }];
  const { body, fresh, betas } = compose({ ...source(next, tools, messages), exchanges, instructions });
  return { json: bodyJson(body), cause: fresh?.cause, betas };
}

test.each(Object.entries(DIALECTS))(
  "on %s, an admin's instruction goes at the end, and the thinking stays",
  (_, dialect) => {
    const { json, cause } = second(dialect, dialect, { instructions: ["Be brief."] });
    expect(cause).toBeUndefined();
    expect(json).toMatch(/"signed".*"role":"system".*Be brief/);
  },
);

test.each(["anthropic", "foundry"])("on %s, a new tool is added at the end", (name) => {
  const { json, cause, betas } = second(DIALECTS[name], DIALECTS[name], { tools: ["a", "b"] });
  expect([cause, betas.at(-1)]).toEqual([undefined, "inline-tools-2026-09-15"]);
  expect(json).toMatch(/"signed".*tool_addition/);
});

test.each(["runtime", "mantle", "vertex"])("on %s, a new tool starts the conversation afresh", (name) => {
  const { json, cause, betas } = second(DIALECTS[name], DIALECTS[name], { tools: ["a", "b"] });
  expect([cause, betas]).toEqual(["change", ["thinking-display-updates-2026-08-18"]]);
  expect(json).toMatch(/"tools":\[\{"name":"a"\},\{"name":"b"\}\].*Hello\./);
  expect(json).not.toMatch(/signed|tool_addition/);
});

test("a conversation that moves to another cloud starts afresh", () => {
  expect(second(DIALECTS.anthropic, DIALECTS.vertex)).toMatchObject({
    cause: "change",
    json: expect.not.stringContaining("signed"),
  });
});

test.each([
  ["claude-sonnet-4-6", undefined],
  ["claude-haiku-4-5-20251001", undefined],
  ["claude-sonnet-4-20250514", undefined],
  ["claude-3-5-haiku", undefined],
  ["claude-opus-4-8", "updates"],
  ["claude-haiku-5-5", "updates"],
])("on Vertex, %s is asked to show its thinking as %s", (model, display) => {
  const body = { model, messages: [], thinking: { type: "adaptive", display: "updates" } };
  expect(fit(DIALECTS.vertex, { headers, body }).body.thinking.display).toBe(display);
});
