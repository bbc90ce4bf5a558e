import { expect, test } from "vitest";
import { intake } from "./intake.ts";

const many = (count: number, tenant: string, load: string) => Array(count).fill({ tenant, load });
const eachOf = (count: number, load: string) => Array.from({ length: count }, (_, n) => ({ tenant: `t${n}`, load }));

test.each([
  ["nothing", [], 4, []],
  ["three starts", many(3, "a", "starting"), 1, []],
  ["stalled sessions, which are no starts", many(6, "a", "stalled"), 4, []],
  ["all its starts taken by one tenant", many(6, "a", "starting"), 1, ["a"]],
  ["all its starts taken by as many tenants", eachOf(4, "starting"), 0, []],
  ["its places taken by stalled sessions", [...many(9, "a", "stalled"), ...many(3, "b", "live")], 1, ["a"]],
  ["twice its capacity in stalled sessions", eachOf(20, "stalled"), 0, []],
  ["its places taken by live sessions", [...many(9, "a", "live"), ...many(1, "b", "live")], 1, ["a", "b"]],
  ["its reserve taken too", many(11, "a", "live"), 0, []],
])("a worker of capacity 10 that has %s takes what others can use", (_, held, count, except) => {
  expect(intake(held, { capacity: 10, evictable: 0, maxStarting: 4 })).toEqual({ count, except });
});

test("an idle session counts as room", () => {
  expect(intake(many(10, "a", "live"), { capacity: 10, evictable: 2, maxStarting: 4 })).toEqual({
    count: 2,
    except: [],
  });
});
