import { expect, test } from "vitest";
import { claimOf, fits, overdraftDenial, overdraftOf } from "./claims.ts";

const customer = { tenant: { id: "acme", vars: { cap: "7" } }, user: { id: "Ann", roles: [] } };
const claim = (input, allowance = {}) =>
  claimOf(
    { rule: "rule", name: "out", sum: "amount", per: "user", max: 500, over: "deny", ...allowance },
    { ...customer, input, origin: "sesn_1", consult: async (check) => check({ ...customer, input }) },
    (per, label) => `${per} ${label}`,
  );

test.each([-1, -0.01, undefined, null, "5", "five", Number.NaN, Number.POSITIVE_INFINITY, true, [5], {}])(
  "the amount %j denies",
  async (amount) => {
    expect(await claim({ amount })).toEqual({ deny: expect.stringContaining("its amount must be a number") });
  },
);

test.each([
  [0.1, "0.1"],
  [-0, "0"],
  [1e-7, "0.0000001"],
  [1e21, "1000000000000000000000"],
  [12345678901234567890n, "12345678901234567890"],
])("the amount %s counts as %s", async (amount, exact) => {
  expect(await claim({ amount })).toMatchObject({ amount: exact });
});

test("decimals add exactly, and a total may reach its limit but not pass it", async () => {
  const tenth = await claim({ amount: 0.1 }, { max: 0.3 });
  expect([fits(tenth, "0.2"), fits(tenth, "0.20000000000000000001")]).toEqual([true, false]);
});

test("with no sum it counts calls, and a function can give the amount", async () => {
  expect(await claim({}, { sum: undefined })).toMatchObject({ amount: "1" });
  expect(await claim({ cents: 250 }, { sum: ({ input }) => input.cents / 100 })).toMatchObject({ amount: "2.5" });
});

test("a total is a session's, a user's or the tenant's, by its exact id", async () => {
  const keys = ["session", "user", "tenant"].map(async (per) => (await claim({ amount: 1 }, { per })).key);
  expect(await Promise.all(keys)).toEqual(["session sesn_1", "user Ann", "tenant acme"]);
});

const byOrder = (order) => claim({ amount: 1, order }, { per: ({ input }) => input.order });

test.each(["a-1", " A-1\r\n", "Ａ－１", "\ufeffA-\u200b1"])("the key %j shares the total of A-1", async (order) => {
  expect((await byOrder(order)).key).toBe((await byOrder("A-1")).key);
});

test.each([undefined, null, "", " ", Number.NaN, {}, "x".repeat(1001)])("the key %.20j denies", async (order) => {
  expect(await byOrder(order)).toEqual({ deny: expect.stringContaining("does not say which") });
});

test("a function gives the limit, which may be infinite, and fails on anything but a number", async () => {
  const limited = (max) => claim({ amount: 1 }, { max });
  expect(await limited(({ tenant }) => Number(tenant.vars.cap))).toMatchObject({ max: "7" });
  expect(fits(await limited(() => Number.POSITIVE_INFINITY), "1e400")).toBe(true);
  for (const wrong of ["7", Number.NaN, -1, undefined])
    await expect(limited(() => wrong)).rejects.toThrow("`max` must");
});

test("a denial gives the figures only of a total that is the user's own", async () => {
  const denial = async (per) =>
    overdraftDenial(overdraftOf(await claim({ amount: 1 }, { per, withinMs: 864e5 }), "500"));
  expect(await denial("user")).toBe(
    "Not run. This call goes over the allowance out: 500 of 500 is used in the last 24h.",
  );
  expect(await denial("tenant")).toBe("Not run. This call goes over the allowance out.");
});
