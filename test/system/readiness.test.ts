import { expect, test } from "vitest";
import { openDatabase } from "../../src/db/open-database.ts";
import { startGateway } from "../../src/gateway/start-gateway.ts";
import { Metrics } from "../../src/telemetry/metrics.ts";
import { gatewayAlone } from "../support/gateway.ts";
import { defer, startPostgres } from "../support/index.ts";

test("/readyz fails while the server is not ready or its database is down, and /healthz does not", async () => {
  const gateway = await gatewayAlone("postgres");
  const postgres = await startPostgres();
  const db = await openDatabase({ url: postgres.url, dataFolder: "", report: () => {} });
  defer(db.close);
  let ready = false;
  const { url, close } = await startGateway({ ...gateway.options, metrics: new Metrics(), db, isReady: () => ready });
  defer(close);
  const statuses = async () => [(await fetch(`${url}/healthz`)).status, (await fetch(`${url}/readyz`)).status];
  expect(await statuses()).toEqual([200, 503]);
  ready = true;
  expect(await statuses()).toEqual([200, 200]);
  await postgres.stop();
  expect(await statuses()).toEqual([200, 503]);
});
