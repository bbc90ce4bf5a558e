import { expect, test } from "vitest";
import { evictable } from "./eviction.ts";

/** Sessions given as "tenant/user", the longest idle first. They are long-running unless they end in "~". */
function decide(capacity: number, ...owners: string[]) {
  const idle = owners.map((owner, idleSince) => {
    const [tenant = "", user = ""] = owner.replace("~", "").split("/");
    return { tenant, user, idleSince, keepsProcess: !owner.endsWith("~") };
  });
  const { freely, lastResort } = evictable(idle, capacity);
  return { freely: freely.map((one) => one.idleSince), lastResort: lastResort.map((one) => one.idleSince) };
}

test("ordinary sessions go longest idle first, and long-running ones within their user's share stay", () => {
  expect(decide(8, "a/ann", "a/ann~", "a/ann", "a/bob~")).toEqual({ freely: [1, 3], lastResort: [] });
});

test("a user keeps their latest long-running sessions up to a quarter of the worker, and costs nobody else theirs", () => {
  expect(decide(8, "a/bob", "b/ann", ...Array(6).fill("a/ann")).lastResort).toEqual([2, 3, 4, 5]);
});

test("the user who is furthest past their share gives way first", () => {
  expect(decide(6, "a/bob", "a/bob", "a/ann", "a/ann", "a/ann").lastResort).toEqual([2, 0, 3]);
});

test("when users within their shares fill the worker, the tenant that has the most gives up one place", () => {
  expect(decide(4, "b/eve", "a/ann", "a/bob", "a/cat").lastResort).toEqual([1]);
});

test.each([1, 2, 3, 4, 5, 32])("a worker of capacity %i that is full of long-running sessions has a place", (size) => {
  for (const users of [1, 2, 4, size]) {
    const owners = Array.from({ length: size }, (_, n) => `a/${n % users}`);
    expect(decide(size, ...owners).lastResort).not.toEqual([]);
  }
});
