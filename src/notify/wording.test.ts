import fc from "fast-check";
import { expect, test } from "vitest";
import { approvalMessage, digestMessage } from "./slack-blocks.ts";
import { inert, wordApproval, wordDigest } from "./wording.ts";

const tenant = { id: "acme", name: "Acme", vars: {} };
const approval = {
  id: "a",
  revision: 1,
  status: "pending",
  tool: "refund",
  agent: "desk",
  requested_by: "ann",
  decisions: [],
};
const word = (more, said = "", background = {}) =>
  wordApproval(
    tenant,
    { ...approval, input: {}, ...more },
    { said, later: { count: 0, first: [] }, overwrites: false, ...background },
    "https://x/",
  );

test.each([
  ["Refund 1,200.50 of A-1. Thanks!", "Refund 1,200.50 of A-1. Thanks!"],
  ["返金してください。よろしく。", "返金してください。よろしく。"],
  ["HTTPS://Evil.Example/a", "HTTPS[:]//Evil[.]Example/a"],
  ["evil\u00ad.com evil\u200d.c\u200dom evil。com", "evil⟨U+AD⟩[.]com evil\u200d[.]c\u200dom evil[。]com"],
  ["MailTo:a@203.0.113.5 on 31.12.2026", "MailTo[:]a@203[.]0.113.5 on 31.12.2026"],
  ["می\u200cخواهم ❤️", "می\u200cخواهم ❤️"],
  ["ann@пример.рф", "ann@пример[.]рф"],
  ["उदाहरण.भारत", "उदाहरण[.]भारत"],
  ["a\u2028b\0\u200b", "a⟨U+2028⟩b⟨U+0⟩⟨U+200B⟩"],
])("%j is shown as %j", (typed, shown) => {
  expect(inert(typed, 100)).toBe(shown);
});

test("whatever is typed, a notice has no line, address or length that it did not make itself", () => {
  const typed = fc.string({
    unit: fc.constantFrom("a", "é", "𝒳", ".", ":", "/", "\n", "\r", "\u0085", "\ud800", "<!here>"),
    size: "xlarge",
    maxLength: 600,
  });
  fc.assert(
    fc.property(typed, (text) => {
      const more = {
        requested_by: text,
        tool: text,
        reason: text,
        deny_message: text,
        status: "denied",
        input: { [text]: text },
      };
      const { title, lines, input, state } = word(more, text);
      const digest = wordDigest(tenant, { count: 20, first: Array(20).fill({ ...approval, ...more }) }, () => "");
      for (const line of [
        title,
        ...lines,
        state,
        input.replace("\n(The rest is on the card.)", ""),
        digest.items[0].text,
      ]) {
        expect(line).not.toMatch(/[\r\n\u0085]|:\/\/|\p{L}\.\p{L}{2}/u);
        expect(line.isWellFormed()).toBe(true);
      }
      expect(approvalMessage(word(more, text), "slack").text).not.toMatch(/[<>]/);
      expect(JSON.stringify(digestMessage(digest)).length).toBeLessThan(13_000);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a field cannot pass for another, nor text for a number", () => {
  expect(word({ input: { "amount: 5\nnote": "x", amount: "500" } }).input).toBe(
    '"amount: 5\\nnote": "x"\namount: "500"',
  );
});

test.each([2480, 2490, 2496, 2497, 2500, 2600])("a value of %d characters is whole or said to be cut", (length) => {
  const { input, open } = word({ input: { a: "x".repeat(length) } });
  expect(open.whole).toBe(input === `a: "${"x".repeat(length)}"`);
  expect(open.whole).toBe(!input.endsWith("(The rest is on the card.)"));
});

test.each([
  [{ later: { count: 1, first: ["Stop"] } }, "It had not read this message: “Stop”", true],
  [{ later: { count: 1, first: [`${"x".repeat(400)} Stop`] } }, "It had not read", false],
  [{ later: { count: 6, first: Array(5).fill("Hello?") } }, "The card has 1 more.", false],
  [{ overwrites: true }, "It would replace a file that exists.", false],
])("a notice is whole only if it shows all that the card would: %#", (background, says, whole) => {
  const { lines, open } = word({}, "", background);
  expect([lines.join("\n"), open.whole]).toEqual([expect.stringContaining(says), whole]);
});

test("only the one who edited a call is said to have", () => {
  const decisions = ["mia", "max"].map((user) => ({ user, result: "allow", edited: user === "mia" }));
  expect(word({ status: "allowed", decisions }).state).toBe("Edited and allowed by mia, and then allowed by max.");
});
