import fc from "fast-check";
import { expect, test } from "vitest";
import { checkRequest } from "./check-request.ts";
import { requestReader } from "./request-reader.ts";

const said = (text: string) => ({ role: "user", content: [{ type: "text", text }] });
const request = (messages, more = {}, space?: number) =>
  Buffer.from(JSON.stringify({ model: "m", ...more, messages }, null, space));

test("messages that a request repeats come back as the same objects", () => {
  const read = requestReader();
  const first = read(request([said("一"), said("two"), said("three")]));
  const next = read(request([said("一"), said("two"), said("3"), said("four")]));
  expect(next.messages.map((message, index) => message === first.messages[index])).toEqual([true, true, false, false]);
});

test("whatever came before, a request reads as it would alone", () => {
  const message = fc.oneof(fc.constantFrom("a", "é", ',"messages":[').map(said), fc.jsonValue({ maxDepth: 2 }));
  const change = fc.record({
    drop: fc.nat(6),
    add: fc.array(message, { maxLength: 4 }),
    more: fc.constantFrom({}, { system: "s" }, { tools: [{ name: "t", messages: [said("other"), 1] }] }),
    space: fc.constantFrom(0, 0, 0, 1),
  });
  const holds = fc.property(fc.array(change, { maxLength: 12 }), (changes) => {
    const read = requestReader();
    let messages = [];
    for (const { drop, add, more, space } of changes) {
      messages = [...messages.slice(0, drop < 3 ? undefined : 2 - drop), ...add];
      const bytes = request(messages, more, space);
      expect(read(bytes)).toEqual(JSON.parse(bytes.toString()));
    }
  });
  fc.assert(holds, { seed: 12, numRuns: 300 });
});

test("a message that was refused is refused again when it is repeated", () => {
  const read = requestReader();
  const reachesOut = { role: "user", content: [{ type: "image", source: { type: "url" } }] };
  for (const more of [[said("a")], [said("a"), said("b")]])
    expect(checkRequest({ ...read(request([reachesOut, ...more])) })).toEqual({
      refuse: expect.stringContaining('"url"'),
    });
});
