import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { addUser } from "../../src/testing/client.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { defer } from "./cleanup.ts";
import { freshDatabase } from "./database.ts";
import { cliProcesses } from "./processes.ts";
import { spawnServer } from "./server.ts";
import { suite } from "./suite.ts";
import { tempDir } from "./temp-dir.ts";
import { assertNoRefusal, expectNoRefusal } from "./unbroken.ts";
import { until } from "./until.ts";

/** A real server process on a config from test/fixtures, with a scripted model, a user, and the log of tool runs. */
export async function openShop({ database = suite.database, script = [], fixture = "shop", env = {}, ...more } = {}) {
  const model = await scriptedModel(script);
  defer(model.close);
  expectNoRefusal(model);
  const effectsFile = join(tempDir(), "effects");
  writeFileSync(effectsFile, "");
  const options = {
    config: fileURLToPath(new URL(`../fixtures/${fixture}.config.mjs`, import.meta.url)),
    modelUrl: model.url,
    databaseUrl: database === "postgres" ? await freshDatabase() : undefined,
    env: { EFFECTS_FILE: effectsFile, SANDBOX: suite.sandbox, ...env },
    ...more,
  };
  const server = await spawnServer(options);
  const user = await addUser(server, { tenant: "acme", user: "ann" });
  return {
    ...user,
    model,
    server,
    options,
    effects: () =>
      readFileSync(effectsFile, "utf8")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    release: () => writeFileSync(`${effectsFile}.release`, ""),
    /** For a shop that a file's tests share: leaves no session, process, model request or effect of the last one. */
    async clear() {
      const { sessions } = user.client.beta;
      for (const { id } of (await sessions.list()).data) await sessions.delete(id);
      await until(() => cliProcesses(server.pid).length === 0);
      assertNoRefusal(model.requests.splice(0));
      writeFileSync(effectsFile, "");
      rmSync(`${effectsFile}.release`, { force: true });
    },
  };
}
