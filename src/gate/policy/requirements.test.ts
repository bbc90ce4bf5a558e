import { expect, test } from "vitest";
import { approversOf, needsOf, nextRequirement, signaturesOn } from "./requirements.ts";

const needs = (more) => ({ rule: "rule", reason: "Why.", roles: [], people: 1, waivable: false, ...more });
const [anyone, repeat, answers] = [needs({ waivable: true }), needs({ rule: "repeat" }), needs({ wantsAnswers: true })];
const [manager, legal] = [needs({ rule: "m", roles: ["manager"] }), needs({ rule: "l", roles: ["legal"] })];
const two = needs({ rule: "two", roles: ["manager", "director"], people: 2 });

const call = { input: { order: "A", amount: 500 }, fingerprint: "v1" };
const by = (user: string, ...roles: string[]) => ({ by: user, roles });
const given = (decision = {}, more = {}) => ({
  status: "allowed",
  request: call,
  decision: { ...by("max"), ...decision },
  ...more,
});

test("roles are asked first, the most people before the fewest, then what cannot be waived, then the rest", () => {
  expect(nextRequirement([anyone, repeat, manager, legal, two], [])).toBe(two);
  expect(nextRequirement([anyone, repeat, manager, legal], [])).toBe(manager);
  expect(nextRequirement([anyone, repeat], [])).toBe(repeat);
  expect(nextRequirement([anyone], [])).toBe(anyone);
  expect(nextRequirement([], [])).toBeUndefined();
});

test("a signature meets the roles that its giver had, and every requirement without one", () => {
  const all = [anyone, repeat, manager, legal];
  expect(nextRequirement(all, [by("ann")])).toBe(manager);
  expect(nextRequirement(all, [by("max", "manager")])).toBe(legal);
  expect(nextRequirement(all, [by("max", "manager"), by("lea", "legal")])).toBeUndefined();
});

test("one person with two roles meets two one-person requirements, and is recorded for both", () => {
  const signatures = [by("max", "legal", "manager")];
  expect(nextRequirement([manager, legal], signatures)).toBeUndefined();
  expect(approversOf([manager, legal], signatures)).toEqual({
    approved_by: ["max"],
    met: [
      { rule: "m", by: ["max"] },
      { rule: "l", by: ["max"] },
    ],
  });
});

test("two people are two users, whatever roles one of them holds and however often they sign", () => {
  expect(nextRequirement([two], [by("max", "manager", "director")])).toBe(two);
  expect(nextRequirement([two], [by("max", "manager"), by("max", "director")])).toBe(two);
  expect(nextRequirement([two], [by("max", "manager"), by("lea", "legal")])).toBe(two);
  expect(nextRequirement([two], [by("max", "manager"), by("mia", "manager")])).toBeUndefined();
});

test("someone who was brought in speaks for the requirement that they were asked about, as it then stood", () => {
  const director = { ...by("dee", "director"), asked: { rule: "m", roles: ["manager"] } };
  expect(nextRequirement([manager], [director])).toBeUndefined();
  const [another, changed] = [
    { ...manager, rule: "other" },
    { ...manager, roles: ["cfo"] },
  ];
  expect(nextRequirement([manager, another], [director])).toBe(another);
  expect(nextRequirement([changed], [director])).toBe(changed);
});

test("only someone who was shown that a call goes over an allowance can allow that", () => {
  const over = { ...manager, overdraft: {} };
  expect(nextRequirement([over], [by("max", "manager")])).toBe(over);
  expect(nextRequirement([over], [{ ...by("max", "manager"), saw: ["m"] }])).toBeUndefined();
});

test("only answers meet a question", () => {
  expect(nextRequirement([manager, answers], [by("max", "manager")])).toBe(answers);
  expect(nextRequirement([answers], [{ ...by("ann"), answers: { "How?": "Card" } }])).toBeUndefined();
});

test.each(["pending", "denied", "expired", "cancelled"])("an approval that is %s gives no signature", (status) => {
  expect(signaturesOn([given({}, { status, signatures: [by("max")] })], call)).toEqual([]);
});

test("a signature stands only for its tool definition and its input, in any order of keys", () => {
  expect(signaturesOn([given()], { ...call, fingerprint: "v2" })).toEqual([]);
  expect(signaturesOn([given()], { ...call, input: { order: "A", amount: 501 } })).toEqual([]);
  expect(signaturesOn([given()], { ...call, input: { amount: 500, order: "A" } })).toEqual([by("max")]);
});

test("an edit approves the edited input, and not the one that was asked about", () => {
  const input = { order: "A", amount: 300 };
  expect(signaturesOn([given({ input })], { ...call, input })).toHaveLength(1);
  expect(signaturesOn([given({ input })], call)).toEqual([]);
});

test("a signature that an edit voided does not come back with its input", () => {
  const [other, lee] = [
    { ...call.input, amount: 70 },
    { by: "lee", input: call.input },
  ];
  const approvals = [given(), given({ input: other }), given(lee, { request: { ...call, input: other } })];
  expect(signaturesOn(approvals, call)).toMatchObject([{ by: "lee" }]);
});

test("what a call needs reads the same in any order", () => {
  expect(needsOf([manager, two, manager])).toBe("2 people with the role director or manager, and the role manager");
  expect(needsOf([{ ...two, roles: ["director", "manager"] }, manager])).toBe(needsOf([manager, two]));
});
