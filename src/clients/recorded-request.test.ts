import { expect, test } from "vitest";
import { readable } from "./recorded-request.ts";

test("each block of a message says what it is, and a file is shown by its size", () => {
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: btoa("12345") } };
  const content = [
    { type: "tool_result", tool_use_id: "a", is_error: true, content: [{ type: "text", text: "No." }, image] },
    { type: "text", text: "Why?" },
  ];
  expect(readable(JSON.stringify({ messages: [{ role: "user", content }] })).messages[0].pieces).toEqual([
    { label: "Error of a", text: "No." },
    { label: "Error of a: File, image/png, 5 bytes", text: "" },
    { label: "Text", text: "Why?" },
  ]);
});

test("a request that the provider would refuse can still be read", () => {
  expect(readable('{"system":"Be brief.","tools":null,"messages":[{"content":[null,7]}]}')).toEqual({
    prompt: [{ text: "Be brief." }],
    tools: [],
    messages: [{ role: "", pieces: [{ text: "null" }, { text: "7" }] }],
  });
});
