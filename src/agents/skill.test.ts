import { expect, test } from "vitest";
import { readSkill } from "./skill.ts";

const PLAIN = "---\nname: refunds\ndescription: How to refund, 退款\n---\nAsk first.\n";
const read = (content, file = "SKILL.md") => readSkill("folder", new Map([[file, Buffer.from(content)]]));

test.each([
  ["Windows line ends and a byte-order mark", `\ufeff${PLAIN.replaceAll("\n", "\r\n")}`],
  ["old Mac line ends", PLAIN.replaceAll("\n", "\r")],
  ["stray space and capitals", `\n${PLAIN.replaceAll("---", "--- ").replace("name: refunds", "Name: Refunds")}`],
])("a SKILL.md with %s reads like a plain one", (_, content) => {
  expect(read(content, "Skill.md")).toEqual(read(PLAIN));
});

test.each([
  [Buffer.from(`\ufeff${PLAIN}`, "utf16le"), "not UTF-8"],
  ["Ask first.", "has no header"],
  [PLAIN.replace("How to", "*How* to"), "not YAML"],
  [PLAIN.replace("name", `${"a: b\n".repeat(5000)}name`), "header of over"],
  [PLAIN.replace("How to", "Use: to"), "not YAML"],
  ["---\nname: refunds\n---\n", "needs a description"],
  [PLAIN.replace("refunds", "../x"), 'has the name "../x"'],
])("a broken SKILL.md names its fault (%#)", (content, fault) => {
  expect(() => read(content)).toThrow(fault);
});
