import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { userProject } from "../support/docs.ts";
import { message, openSession, openShop, toTurn, until } from "../support/index.ts";
import { loopbackServer } from "../support/loopback.ts";
import { opening } from "../support/manual.ts";

test("a refund that a kill cuts off reaches the payment service again under the same key", async () => {
  const payments = await loopbackServer((_, response) => payments.requests.length > 1 && response.end("Paid once."));
  const config = join(userProject(), "crash.config.ts");
  writeFileSync(config, opening("docs/crashes.md").ts[0]);
  const script = [{ calls: [{ tool: "refund", input: { order: "A-1" } }] }, "Done."];
  const { client, server } = await openShop({ config, script, env: { PAYMENTS_URL: payments.url } });
  const session = await openSession(client, "support");
  await session.post(message("Refund A-1."));
  await until(() => payments.requests.length === 1);
  await server.kill("SIGKILL");
  await server.restart();

  await session.nth("session.status_idle");
  expect(toTurn(await session.events())).toMatchObject({ text: "Done.", calls: [{ result: "Paid once." }] });
  const keys = payments.requests.map(({ headers }) => headers["idempotency-key"]);
  expect(keys).toEqual([expect.any(String), keys[0]]);
});
