import { expect, test } from "vitest";
import { refusalIn } from "./status-text.ts";

test.each([
  [null, "The model declined to answer."],
  [{ category: "cyber", explanation: null }, "The model declined to answer (cyber)."],
  [{ category: null, explanation: "Not allowed." }, "The model declined to answer. Not allowed."],
  [{ category: "bio", explanation: "Not allowed." }, "The model declined to answer (bio). Not allowed."],
])("a refusal with the details %j says what they hold", (stop_details, text) => {
  expect(refusalIn({ stop_reason: { type: "refusal" }, stop_details })).toBe(text);
});
