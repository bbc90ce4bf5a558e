import { expect, test } from "vitest";
import { cliProcesses, inProcess, obey, openRunner, query, until } from "../support/index.ts";
import { publishTally, startRegistry } from "../support/registry.ts";

test("a worker keeps the config's packages for other tenants when the one that stored them is deleted", async () => {
  const registry = await startRegistry();
  publishTally(registry);
  const server = await inProcess({
    registries: registry.registries,
    privateHosts: ["127.0.0.1"],
    agents: { a: { model: "claude-sonnet-5-6", builtins: { bash: "allow" }, packages: { pip: ["tally"] } } },
  });
  server.model.script(obey);
  const [first, second] = [await server.as({ tenant: "first" }), await server.as({ tenant: "second" })];
  const session = await openRunner(first.client, "a");
  await session.sh("true");
  await first.client.beta.sessions.archive(session.id);
  await until(() => cliProcesses(process.pid).length === 0);
  await first.client.withOptions({ apiKey: server.operatorKey }).delete("/v1/tenants/first");
  await until(async () => (await query(server.databaseUrl, "select from tenantry.blobs")).length === 0);
  expect(await (await openRunner(second.client, "a")).sh("echo n > f; echo 7 >> f; tally f n")).toBe("7");
  expect(registry.asked("/simple/tally/")).toBe(1);
});
