import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runProgram } from "../support/command.ts";
import { condaTool } from "../support/conda-tool.ts";
import { blocksOf, root } from "../support/docs.ts";
import { tempDir } from "../support/index.ts";
import { opening } from "../support/manual.ts";

test("deploy.md: Compose gives the gateway and the workers every variable, from its file or the shell", {
  timeout: 300_000,
}, async () => {
  const compose = join(await condaTool("docker-compose"), "docker-compose");
  const cwd = tempDir();
  cpSync(join(root, "deploy/compose.yaml"), join(cwd, "deploy/compose.yaml"));
  const [write, up] = opening("docs/deploy.md").sh[0].split("docker compose");
  const shell = (script, more = {}) => runProgram(["sh", "-ec", script], { cwd, ...more });
  const resolve = async (env = {}) => {
    const { out, err } = await shell(compose + up.replace("up --build --detach", "config --format json"), { env });
    expect(err).toBe("");
    // Its output is a Compose file, in which $$ stands for $.
    return JSON.parse(out.replaceAll("$$", "$")).services;
  };

  await shell(write);
  const { postgres, gateway, worker } = await resolve();
  expect(gateway.ports).toMatchObject([{ host_ip: "127.0.0.1", published: "7400" }]);
  expect(worker).toMatchObject({ deploy: { replicas: 2 }, volumes: [{ source: "/srv/support", target: "/app" }] });
  expect(worker.environment).toMatchObject({
    TENANTRY_DATABASE_URL: `postgres://tenantry:${postgres.environment.POSTGRES_PASSWORD}@postgres/tenantry`,
    TENANTRY_MODEL_KEY: "your-model-key",
    TENANTRY_SECRET: expect.stringMatching(/^\w{64}$/),
  });

  await shell("cat >> deploy/.env", { input: blocksOf("docs/deploy.md", "ini")[0] });
  const fromShell = {
    TENANTRY_S3_SESSION_TOKEN: "token",
    TENANTRY_MODEL_KEY: "other",
    TENANTRY_DATABASE_URL: "postgres://db/app",
  };
  const services = await resolve({ ...fromShell, UNRELATED: "stays out" });
  for (const { environment } of [services.gateway, services.worker]) {
    expect(environment).toMatchObject({ ...fromShell, TENANTRY_CAPACITY: "50", SHOP_API_TOKEN: "pa$$word" });
    expect(environment).not.toHaveProperty("UNRELATED");
  }
});
