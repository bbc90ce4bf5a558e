import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scriptedModel } from "../src/testing/scripted-model.ts";
import {
  addUser,
  builtEnvironment,
  cliCommand,
  defer,
  programGroup,
  spawnServer,
  tempDir,
  until,
} from "./support/index.ts";

function project() {
  const folder = tempDir();
  // The timer stands for a connection pool, which must not keep the command from exiting.
  const source = 'setInterval(() => {}, 1000); export default { agents: { desk: { model: "claude-sonnet-5-6" } } };';
  writeFileSync(join(folder, "tenantry.config.ts"), source);
  return folder;
}

test.each([
  [[], 1, /TENANTRY_MODEL_KEY/],
  [["--config", "missing.ts"], 1, /no config file at .*missing\.ts/],
  [["--port", "80a"], 2, /--port.*0 to 65535/],
  [["--host", ""], 2, /--host.*Give a value/],
  [["--role", "boss"], 2, /all, gateway, worker/],
])("serve %j with no model key exits %i with a message and no stack trace", async (flags, code, cause) => {
  const cli = programGroup().start([...cliCommand, "serve", ...flags], {
    env: builtEnvironment(),
    cwd: project(),
  });
  await cli.waitFor(cause);
  expect(await cli.exited).toBe(code);
  expect(cli.output()).not.toMatch(/^\s+at /m);
});

test("a first signal waits for the running turn, and a second exits at once", async () => {
  const model = await scriptedModel(() => new Promise(() => {}));
  defer(model.close);
  const config = join(project(), "tenantry.config.ts");
  const server = await spawnServer({ config, modelUrl: model.url });
  const { sessions } = (await addUser(server)).client.beta;
  const { id } = await sessions.create({ agent: "desk", environment_id: "default" });
  await sessions.events.send(id, { events: [{ type: "user.message", content: [{ type: "text", text: "Hello" }] }] });
  await until(() => model.requests.length > 0);

  server.kill("SIGTERM");
  await server.waitFor(/Stopping/);
  // Repeated, since a signal right behind the first is taken for its echo.
  const repeat = setInterval(() => server.kill("SIGINT"), 100);
  defer(() => clearInterval(repeat));
  expect(await server.exited).toBe(130);
});
