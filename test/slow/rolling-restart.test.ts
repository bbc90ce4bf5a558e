import { expect, test } from "vitest";
import { startLoad } from "../crash/load.ts";
import { startOutside } from "../crash/outside.ts";
import { openFleet } from "../support/fleet.ts";
import { until } from "../support/index.ts";

test("a rolling restart under load fails no turn", { timeout: 240_000 }, async () => {
  const outside = await startOutside("none");
  const fleet = await openFleet({ fixture: "crash", gateways: 2, env: outside.env });
  const load = await startLoad(
    fleet,
    outside,
    fleet.gateways.map(({ url }) => url),
  );
  for (const server of [...fleet.workers, ...fleet.gateways]) {
    const goal = load.progress() + 10;
    await until(() => load.progress() >= goal);
    await server.restart();
  }
  expect(await load.finish()).toMatchObject({ unknown: 0, givenUp: 0 });
});
