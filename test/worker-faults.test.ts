import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, test, vi } from "vitest";
import { AgentProcess } from "../src/harness/agent-process.ts";
import { ModelTraffic } from "../src/worker/model/model-traffic.ts";
import { asleep, defer, inProcess, metric, obey, openRunner } from "./support/index.ts";

let server;
let client;
beforeAll(async () => {
  const agent = { model: "claude-sonnet-5-6", builtins: { write: "allow" }, sleepAfter: "0s" };
  server = await inProcess({ agents: { agent } });
  server.model.script(obey);
  ({ client } = await server.as());
});

const faults = (where: string) => metric(server, `worker_faults_total{where="${where}"}`);

function spyOn(owner, method: string) {
  const spy = vi.spyOn(owner.prototype, method);
  defer(() => spy.mockRestore());
  return spy;
}

test("a turn that goes well counts no fault", async () => {
  const session = await openRunner(client, "agent");
  await session.turn();
  await asleep(server.databaseUrl, session.id);
  const text = await (await fetch(`${server.url}/metrics`, { headers: { "x-api-key": server.operatorKey } })).text();
  expect(text).toContain("# TYPE tenantry_worker_faults_total");
  expect(text).not.toContain("tenantry_worker_faults_total{");
});

test("a checkpoint that fails is counted, as is the last try when the process stops", async () => {
  const blobs = join(fileURLToPath(server.databaseUrl), "blobs");
  writeFileSync(blobs, "A file, where the folder should be.");
  defer(() => rmSync(blobs));
  const session = await openRunner(client, "agent");
  const [call] = await session.run(["write", { file_path: "note", content: "Hello" }]);
  expect(call.result).toContain("outcome of this call is unknown");
  expect(await faults("checkpoint")).toBe(2);
});

test("a fault in the model proxy is counted, and ends the turn", async () => {
  spyOn(ModelTraffic, "handle").mockRejectedValue(new Error("A bug."));
  expect((await (await openRunner(client, "agent")).turn()).stopReason).toBe("retries_exhausted");
  expect(await faults("model_proxy")).toBeGreaterThan(0);
});

test("a fault in closing a process is counted, and the session is still let go", async () => {
  const { kill } = AgentProcess.prototype;
  spyOn(AgentProcess, "kill").mockImplementation(async function () {
    await kill.call(this);
    throw new Error("A bug.");
  });
  const session = await openRunner(client, "agent");
  await session.turn();
  await asleep(server.databaseUrl, session.id);
  expect(await faults("close_process")).toBeGreaterThan(0);
});
