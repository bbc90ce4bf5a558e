import { expect, test } from "vitest";
import { scriptedModel } from "../../src/testing/index.ts";
import { builtEnvironment, defer, freePort, freshDatabase, openShop, programGroup } from "../support/index.ts";
import { serverUsers, stagedHost } from "../support/staged-host.ts";

const configOf = (host, name) => `${host.inside.app}/test/fixtures/${name}.config.mjs`;
const broken = () =>
  stagedHost(serverUsers[0], { without: "/usr/bin/bwrap", etc: { "claude-code/managed-settings.json": {} } });

async function doctor(host, env) {
  const command = [...host.program([]), "doctor", "--json", "--config", configOf(host, "shell")];
  const child = programGroup().start(command, { env: { ...builtEnvironment(), TENANTRY_MODEL_KEY: "key", ...env } });
  const [printed] = await child.waitFor(/^\[.*^\]/ms);
  return {
    code: await child.exited,
    ...Object.fromEntries(JSON.parse(printed).map(({ name, status, detail }) => [name, `${status}: ${detail}`])),
  };
}

test("doctor passes a sound host", async () => {
  const model = await scriptedModel([]);
  defer(model.close);
  const env = {
    TENANTRY_MODEL_URL: model.url,
    TENANTRY_DATABASE_URL: await freshDatabase(),
    TENANTRY_OPERATOR_KEY: "k",
    TENANTRY_SECRET: "s".repeat(32),
  };
  expect(await doctor(stagedHost(serverUsers[0]), env)).toMatchObject({
    code: 0,
    sandbox: expect.stringMatching(/^ok: bubblewrap/),
    database: expect.stringMatching(/^ok: PostgreSQL/),
    model: expect.stringContaining("knows claude-sonnet-5-6"),
  });
});

test("doctor names each fault and its remedy", async () => {
  const port = await freePort();
  const env = {
    TENANTRY_MODEL_URL: `http://127.0.0.1:${port}`,
    TENANTRY_DATABASE_URL: `postgres://127.0.0.1:${port}/x`,
  };
  expect(await doctor(broken(), env)).toMatchObject({
    code: 1,
    sandbox: expect.stringMatching(/^failed: .*has bash.*seccomp=unconfined/),
    database: expect.stringMatching(/^failed: .*TENANTRY_DATABASE_URL/),
    model: expect.stringMatching(/^failed: .*TENANTRY_MODEL_URL/),
    "host settings": expect.stringMatching(/^warning: .*\/etc\/claude-code/),
  });
});

test("without bubblewrap, a server refuses an agent with a shell, and serves one without", async () => {
  const host = broken();
  const serve = (name) => openShop({ config: configOf(host, name), program: host.program });
  await expect(serve("shell")).rejects.toThrow(/has bash, which needs a sandbox.*sandbox: "none"/);
  expect((await serve("shop")).server.output()).toContain("Sandbox: none");
});
