import { expect, test } from "vitest";
import { z } from "zod";
import { checkConfig } from "./check.ts";

const tool = (more) => ({
  description: "Pays.",
  input: z.object({ amount: z.number(), fee: z.number() }),
  run() {},
  ...more,
});
const withTools = (tools, more = {}) => ({ agents: { till: { model: "m", tools } }, ...more });
const daily = { sum: "amount", per: "user", within: "24h", max: 500 };

test.each([
  [{ approval: [] }, /approval is an empty list/],
  [{ approval: { by: [] } }, /approval\.by is an empty list/],
  [{ approval: { people: 2 } }, /approval\.people needs a role/],
  [{ approval: [{}, { by: "manager", people: 0 }] }, /approval\[1\]\.people .*whole number from 1 to 20/],
  [{ approval: [{}, { editable: ["amout"] }] }, /approval\[1\]\.editable names "amout".*Did you mean "amount"/],
  [{ approval: { escalate: { after: "4h" } } }, /approval\.escalate\.to is missing/],
  [{ approval: { expires: "1h", escalate: { after: "4h", to: "cfo" } } }, /approval\.escalate would come once/],
  [{ allowances: daily }, /allowances is an object. Give a list/],
  [{ allowances: [{ ...daily, sum: "amout" }] }, /allowances\[0\]\.sum names "amout".*Did you mean "amount"/],
  [{ allowances: [{ ...daily, per: "users" }] }, /allowances\[0\]\.per cannot be "users". Did you mean "user"/],
  [{ allowances: [{ ...daily, per: undefined }] }, /allowances\[0\]\.per is missing/],
  [{ allowances: [{ ...daily, within: 24 }] }, /allowances\[0\]\.within .*such as "24h"/],
  ...["500", -1, Number.NaN, undefined].map((max) => [{ allowances: [{ ...daily, max }] }, /\[0\]\.max .*from 0 up/]),
  [{ allowances: [{ ...daily, over: "manager" }] }, /allowances\[0\]\.over cannot be "manager".*by: "manager"/],
  [{ allowances: [{ ...daily, per: "order" }] }, /per cannot be "order".*input\.order/],
  [{ allowances: [{ ...daily, within: "1M" }] }, /within would mean minutes. For a month write "30d"/],
  [{ allowances: [{ ...daily, over: { by: "manager", when() {} } }] }, /over\.when is not a known key/],
  [{ allowances: [{ ...daily, over: { editable: ["price"] } }] }, /over\.editable names "price"/],
])("a tool with %j is refused with the remedy", (more, message) => {
  expect(() => checkConfig(withTools({ pay: tool(more) }))).toThrow(message);
});

test.each([
  [[{ name: "a" }], /rules\[0\]\.check is missing/],
  [[{ check() {}, mode: "observing" }], /rules\[0\]\.mode cannot be "observing"/],
  [[{ name: "network", check() {} }], /rules\[0\]\.name is one that Tenantry's own checks go by/],
  [["deny"], /rules\[0\] is a string. Give a function/],
  [[{ name: "a", check() {} }, () => {}, { name: "a", check() {} }], /rules\[2\]\.name is that of an earlier rule/],
])("the rules %j are refused with the remedy", (rules, message) => {
  expect(() => checkConfig(withTools({}, { rules }))).toThrow(message);
});

test("allowances with one name must agree on what they add up, and for whom", () => {
  const sharing = (first, second) => () =>
    checkConfig(withTools({ pay: tool({ allowances: first }), credit: tool({ allowances: second }) }));
  const named = { ...daily, name: "out" };
  expect(sharing([named], [{ ...named, sum: "fee", within: "30d", max: 9 }])).not.toThrow();
  for (const change of [{ per: "tenant" }, { sum: undefined }])
    expect(sharing([named], [{ ...named, ...change }])).toThrow(/credit\.allowances\[0\] has the name of .*pay/);
  expect(sharing([named, { ...named, sum: "fee" }], [])).toThrow(/pay\.allowances\[1\] has the name of/);
});

test("an allowance's own name, which its total is stored under, outlasts a change of window, limit or order", () => {
  const names = (...allowances) =>
    checkConfig(withTools({ pay: tool({ allowances }) })).agents.till.tools.pay.allowances.map(({ name }) => name);
  const byKey = { per: () => "key", max: 3 };
  expect(names(daily, byKey)).toEqual(["pay.amount.user", "pay.calls.key"]);
  expect(names(byKey, { ...daily, within: "48h", max: 900 })).toEqual(["pay.calls.key", "pay.amount.user"]);
  expect(names(byKey, byKey, { ...byKey, name: "mine" })).toEqual(["pay.calls.key", "pay.calls.key.2", "mine"]);
});
