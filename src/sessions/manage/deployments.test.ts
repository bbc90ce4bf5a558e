import { expect, test } from "vitest";
import { upcomingRuns } from "./deployments.ts";

test("a schedule follows its time zone across a change of the clocks", () => {
  const runs = upcomingRuns(
    { expression: "0 9 * * *", timezone: "America/New_York" },
    2,
    new Date("2027-03-13T00:00:00Z"),
  );
  expect(runs.map((time) => time.toISOString())).toEqual(["2027-03-13T14:00:00.000Z", "2027-03-14T13:00:00.000Z"]);
});
