import { expect, test } from "vitest";
import { nextRequirement } from "./requirements.ts";

const needs = (more) => ({ rule: "rule", reason: "Why.", editable: [], waivable: false, ...more });
const [anyone, repeat, answers] = [needs({ waivable: true }), needs({ rule: "repeat" }), needs({ wantsAnswers: true })];
const [manager, legal] = [needs({ role: "manager" }), needs({ role: "legal" })];

const call = { input: { order: "A", amount: 500 }, fingerprint: "v1" };
const given = (decision = {}, more = {}) => ({
  status: "allowed",
  request: call,
  decision: { roles: [], ...decision },
  ...more,
});

test("roles are asked first, then what cannot be waived, then the rest", () => {
  expect(nextRequirement([anyone, repeat, manager, legal], [], call)).toBe(manager);
  expect(nextRequirement([anyone, repeat], [], call)).toBe(repeat);
  expect(nextRequirement([anyone], [], call)).toBe(anyone);
  expect(nextRequirement([], [], call)).toBeUndefined();
});

test("an approval meets the roles that its giver had, and every requirement without one", () => {
  const all = [anyone, repeat, manager, legal];
  expect(nextRequirement(all, [given()], call)).toBe(manager);
  expect(nextRequirement(all, [given({ roles: ["manager"] })], call)).toBe(legal);
  expect(nextRequirement(all, [given({ roles: ["manager"] }), given({ roles: ["legal"] })], call)).toBeUndefined();
  expect(nextRequirement(all, [given({ roles: ["legal", "manager"] })], call)).toBeUndefined();
});

test.each(["pending", "denied", "expired", "cancelled"])("an approval that is %s meets nothing", (status) => {
  expect(nextRequirement([anyone], [given({}, { status })], call)).toBe(anyone);
});

test("an approval counts only for its tool definition and its input, in any order of keys", () => {
  expect(nextRequirement([anyone], [given()], { ...call, fingerprint: "v2" })).toBe(anyone);
  expect(nextRequirement([anyone], [given()], { ...call, input: { order: "A", amount: 501 } })).toBe(anyone);
  expect(nextRequirement([anyone], [given()], { ...call, input: { amount: 500, order: "A" } })).toBeUndefined();
});

test("an edit approves the edited input, and not the one that was asked about", () => {
  const input = { order: "A", amount: 300 };
  expect(nextRequirement([anyone], [given({ input })], { ...call, input })).toBeUndefined();
  expect(nextRequirement([anyone], [given({ input })], call)).toBe(anyone);
});

test("only answers meet a question", () => {
  expect(nextRequirement([manager, answers], [given({ roles: ["manager"] })], call)).toBe(answers);
  expect(nextRequirement([answers], [given({ answers: { "How?": "Card" } })], call)).toBeUndefined();
});
