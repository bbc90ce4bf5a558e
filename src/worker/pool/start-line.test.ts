import { setImmediate as settle } from "node:timers/promises";
import { expect, test } from "vitest";
import { StartLine } from "./start-line.ts";

test("only so many processes start at once, and a newcomer does not wait behind another tenant's backlog", async () => {
  const line = new StartLine(2);
  const started = new Map();
  for (const session of ["a1", "a2", "a3", "a4", "a5", "b1"])
    void line.enter(session[0], session).then((leave) => started.set(session, leave));
  await settle();
  expect([...started.keys()]).toEqual(["a1", "a2"]);

  for (const session of ["a1", "a1", "a2"]) started.get(session)();
  await settle();
  expect([...started.keys()]).toEqual(["a1", "a2", "a3", "b1"]);
  expect(["a1", "a3", "a5"].map((session) => line.has(session))).toEqual([false, true, true]);
});
