import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { VARIABLE_NAMES } from "../../src/config/environment.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { root } from "../support/docs.ts";
import {
  addUser,
  builtEnvironment,
  cliCommand,
  defer,
  freshDatabase,
  listening,
  programGroup,
  say,
  tempDir,
  toTurn,
} from "../support/index.ts";

const { gateway, worker } = parse(readFileSync(join(root, "deploy/compose.yaml"), "utf8"), { merge: true }).services;

test("the Compose file names every setting, so that each can come from the shell", () => {
  for (const { environment } of [gateway, worker])
    expect(Object.keys(environment).sort()).toEqual(VARIABLE_NAMES.toSorted());
});

test("the Compose file's commands and variables, as plain processes, make a fleet that is ready and completes a turn", async () => {
  const model = await scriptedModel(["Hello."]);
  defer(model.close);
  const [secret, databaseUrl] = ["0123456789abcdef".repeat(4), await freshDatabase()];
  const start = async ({ command, environment, volumes }) => {
    const env = Object.fromEntries(
      Object.entries(environment).flatMap(([name, value]) => (value?.includes(":?") ? [[name, secret]] : [])),
    );
    const args = command.map((word) => ({ "0.0.0.0": "127.0.0.1", "/data": tempDir() })[word] ?? word);
    const child = programGroup().start([...cliCommand, ...args, "--port", "0"], {
      cwd: join(root, "deploy", /:-(.*)\}:\/app/.exec(volumes[0])[1]),
      env: {
        ...builtEnvironment(),
        ...env,
        TENANTRY_DATABASE_URL: databaseUrl,
        TENANTRY_MODEL_URL: model.url,
        TENANTRY_MODEL_KEY: secret,
      },
    });
    return (await child.waitFor(listening))[1];
  };
  const urls = await Promise.all([gateway, ...Array(worker.deploy.replicas).fill(worker)].map(start));

  expect(await Promise.all(urls.map(async (url) => (await fetch(`${url}/readyz`)).status))).toEqual([200, 200, 200]);
  const { client } = await addUser({ url: urls[0], operatorKey: secret });
  const { id } = await client.beta.sessions.create({ agent: "support", environment_id: "default" });
  expect(toTurn(await say(client, id, "Hi")).text).toBe("Hello.");
});
