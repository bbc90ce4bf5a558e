import { setTimeout as sleep } from "node:timers/promises";
import { toFile } from "@anthropic-ai/sdk";
import { openScope } from "../test/support/cleanup.ts";
import { faultProxy } from "../test/support/fault-proxy.ts";
import { s3Environment, startS3 } from "../test/support/s3.ts";
import { until } from "../test/support/until.ts";
import { judge, median, ROUNDS, show } from "./report.ts";
import { later, startModel } from "./rig.ts";
import { startTenantry } from "./systems/tenantry.ts";

const STUCK = 20;
/** Time for the last sample's process to end, and for a spare to take its place. */
const SETTLE_MS = 1000;
/** Time for the stuck sessions' processes to start, which they do at creation. */
const STARTS_MS = 5000;
/** A silent MCP server is given up on after 15 seconds, so each round makes its own stuck sessions and is short. */
const NEIGHBOUR_ROUNDS = Math.min(ROUNDS, 4);

const never = () => new Promise<never>(() => {});
const hello = { type: "text", text: "Hello" };

/**
 * A quiet tenant's first turn: alone; just after another tenant has opened 20 sessions that get stuck, while their processes
 * may still be starting; and beside them, once they only wait.
 */
export async function neighbours() {
  later(openScope());
  const s3 = await startS3();
  const held = [];
  const hold = (request) => held.push(request) && never();
  const store = await faultProxy(s3.url, (request) => (request.method === "GET" ? hold(request) : "pass"));
  const silent = await faultProxy(s3.url, hold);
  const tenantry = await startTenantry(await startModel(), {
    ...s3Environment({ ...s3, url: store.url }),
    BENCH_MCP_URL: silent.url,
  });
  const { files, sessions } = (await tenantry.addTenant("noisy")).beta;
  const file = await files.upload({
    file: await toFile(Buffer.from("%PDF-1.4\n"), "notes.pdf", { type: "application/pdf" }),
  });
  const document = { type: "document", source: { type: "file", file_id: file.id } };

  const firstTurn = async () => {
    const start = performance.now();
    const session = await tenantry.open();
    await session.say("Hello");
    const ms = performance.now() - start;
    await session.close();
    return ms;
  };
  const stick = async (agent, content) => {
    const { id } = await sessions.create({ agent, environment_id: "default" });
    await sessions.events.send(id, { events: [{ type: "user.message", content }] });
    return id;
  };
  const remove = async (id) => {
    await sessions.events.send(id, { events: [{ type: "user.interrupt" }] });
    await until(async () => (await sessions.retrieve(id)).status === "idle");
    await sessions.delete(id);
  };

  await firstTurn();
  const kinds = {
    "a silent MCP server": ["unheard", [hello]],
    "an S3 read that hangs": ["support", [document, hello]],
  };
  for (const [cause, [agent, content]] of Object.entries(kinds)) {
    const samples = { alone: [], "just after": [], beside: [] };
    for (let round = 0; round < NEIGHBOUR_ROUNDS; round++) {
      samples.alone.push(await sleep(SETTLE_MS).then(firstTurn));
      await sleep(SETTLE_MS);
      held.length = 0;
      const stuck = await Promise.all(Array.from({ length: STUCK }, () => stick(agent, content)));
      samples["just after"].push(await firstTurn());
      samples.beside.push(await sleep(STARTS_MS).then(firstTurn));
      const waiting = held.filter(({ isOpen }) => isOpen()).length;
      if (waiting < STUCK) console.log(`  Only ${waiting} of the ${STUCK} sessions were waiting on ${cause}.`);
      await Promise.all(stuck.map(remove));
    }
    show(`A quiet tenant's first turn, beside ${STUCK} sessions stuck on ${cause}`, samples);
    for (const name of ["just after", "beside"]) judge(name, median(samples[name]) / median(samples.alone), 1.5);
  }
}
