import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { addUser } from "../dist/testing/client.js";
import { say } from "../dist/testing/turn.js";
import { startChild } from "../test/support/child.ts";
import { compare, interleaved, ROUNDS, timed } from "./report.ts";
import { environment, folder, later, startModel } from "./rig.ts";

const path = (file) => fileURLToPath(new URL(file, import.meta.url));
const operatorKey = "bench-operator-key";
const SETTLE_MS = 1000;

/** Resolves as soon as the child has printed `pattern` for the nth time. */
async function printed(child, pattern, n = 1) {
  const deadline = Date.now() + 120_000;
  while ((child.output().match(pattern)?.length ?? 0) < n) {
    if (Date.now() > deadline) throw new Error(`It never printed ${pattern}:\n${child.output()}`);
    await sleep(5);
  }
}

/**
 * The starter project with one session, under `dev` or `serve`. A sample runs from saving a new prompt to the end of a turn of
 * that session, which is sent as soon as the server says that it is ready. The model must have got the new prompt.
 */
async function editing(command, model) {
  const project = folder();
  cpSync(path("../examples/starter"), project, { recursive: true });
  const config = join(project, "tenantry.config.ts");
  const source = readFileSync(config, "utf8");
  const env = {
    ...environment(),
    TENANTRY_MODEL_KEY: "scripted",
    TENANTRY_MODEL_URL: model.url,
    TENANTRY_OPERATOR_KEY: operatorKey,
  };
  let child;
  const start = async (port) => {
    child = startChild([process.execPath, path("../dist/cli/main.js"), command, "--port", port], { cwd: project, env });
    await printed(child, /listening on \S+\n/g);
    return /listening on (\S+)/.exec(child.output())[1];
  };
  later(() => child.kill());
  const url = await start("0");
  const { client } = await addUser({ url, operatorKey });
  const { id } = await client.beta.sessions.create({ agent: "support", environment_id: "default" });
  await say(client, id, "Hello");

  let edits = 0;
  return async () => {
    await sleep(SETTLE_MS);
    const prompt = `This is edit ${++edits} under ${command}.`;
    const ms = await timed(async () => {
      writeFileSync(config, source.replace("Keep your answers short.", prompt));
      if (command === "dev") await printed(child, /Reloaded/g, edits);
      else await child.kill().then(() => start(new URL(url).port));
      await say(client, id, "Hello");
    });
    if (!model.requests.at(-1).system.includes(prompt)) throw new Error(`The model was not sent: ${prompt}`);
    return ms;
  };
}

export async function reload() {
  const model = await startModel();
  const samplers = { tenantry: await editing("dev", model), "a restart": await editing("serve", model) };
  const samples = await interleaved(samplers, Math.min(ROUNDS, 10));
  compare("From saving an edit to the end of a turn that has it", samples, { "a restart": 0.33 });
}
