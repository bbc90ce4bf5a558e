import { afterEach, expect, test, vi } from "vitest";
import { ByteBudget, type Hold, PRESS_MS } from "./byte-budget.ts";

afterEach(() => void vi.useRealTimers());

const owner = (user: string, tenant = "a") => ({ tenant, user });

/** Takes a byte at a time for as long as there is room. */
function fill(budget: ByteBudget, who: (n: number) => ReturnType<typeof owner>, press?: () => void) {
  const holds: Hold[] = [];
  for (let hold = budget.hold(who(0), press); hold.tryTake(1); hold = budget.hold(who(holds.length), press)) {
    if (holds.push(hold) > 1000) break;
  }
  return holds;
}

test.each([
  ["a user gets a third", () => owner("ann"), 30],
  ["a tenant gets half, however many users it has", (n: number) => owner(`u${n}`), 45],
  ["all tenants together get no more than the whole", (n: number) => owner("ann", `t${n}`), 90],
])("%s", (_, who, bytes) => {
  expect(fill(new ByteBudget(90), who)).toHaveLength(bytes);
});

test("a user at their share leaves room for their tenant, and a tenant for other tenants", () => {
  const budget = new ByteBudget(90);
  const takers = [() => owner("ann"), (n: number) => owner(`u${n}`), () => owner("ann", "b")];
  expect(takers.map((who) => fill(budget, who).length)).toEqual([30, 15, 15]);
});

test("waits are granted as room is made: each user's in order, and users in turn", async () => {
  const budget = new ByteBudget(2);
  const [first] = fill(budget, () => owner("eve"));
  const served: string[] = [];
  const waits = ["ann1", "ann2", "ann3", "bob1"].map(async (name) => {
    const hold = budget.hold(owner(name.slice(0, 3)));
    if (await hold.take(1)) served.push(name);
    hold.resize(0);
  });
  await Promise.resolve();
  expect(served).toEqual([]);
  first?.close();
  await Promise.all(waits);
  expect(served).toEqual(["ann1", "bob1", "ann2", "ann3"]);
});

test("a hold that is closed gives up its wait, and never holds anything again", async () => {
  const budget = new ByteBudget(3);
  const [first] = fill(budget, () => owner("ann"));
  const left = budget.hold(owner("ann"));
  const wait = left.take(1);
  left.close();
  first?.close();
  left.resize(1);
  expect([await wait, await left.take(1), fill(budget, () => owner("ann")).length]).toEqual([false, false, 1]);
});

test("only those at their share are pressed, and only while someone waits", () => {
  vi.useFakeTimers();
  const budget = new ByteBudget(90);
  const [modest, greedy] = [vi.fn(), vi.fn()];
  budget.hold(owner("bob"), modest).tryTake(1);
  budget.hold(owner("ann"), greedy).tryTake(30);
  vi.advanceTimersByTime(PRESS_MS);
  const waiter = budget.hold(owner("ann"));
  void waiter.take(1);
  vi.advanceTimersByTime(PRESS_MS);
  waiter.close();
  vi.advanceTimersByTime(PRESS_MS);
  expect([modest.mock.calls.length, greedy.mock.calls.length]).toEqual([0, 1]);
});
