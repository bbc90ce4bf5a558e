import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runProgram } from "../support/command.ts";
import { blocksOf, userProject } from "../support/docs.ts";
import { cliPath, inProcess } from "../support/index.ts";

test("the API's first conversation and the command line's scripts run as written", async () => {
  const project = userProject();
  const server = await inProcess(join(project, "tenantry.config.ts"));
  server.model.script(() => "On its way.");
  const here = (code: string) => code.replaceAll("localhost:7400", new URL(server.url).host);
  const sh = (code: string, env) =>
    runProgram(["sh", "-ec", `tenantry() { node ${cliPath} "$@"; }\n${here(code)}`], { env });

  const made = await sh(blocksOf("docs/api.md", "sh")[0], { TENANTRY_OPERATOR_KEY: server.operatorKey });
  writeFileSync(join(project, "talk.mjs"), here(blocksOf("docs/api.md", "ts")[0]));
  const env = { TENANTRY_KEY: /"key":"(.*?)"/.exec(made.out)[1] };
  expect((await runProgram(["node", "talk.mjs"], { cwd: project, env })).out).toContain("On its way.");

  const { key } = await server.as({ roles: ["admin"] });
  expect(await sh(blocksOf("docs/cli.md", "sh")[0], { TENANTRY_URL: server.url, TENANTRY_KEY: key })).toMatchObject({
    code: 0,
    err: "",
  });
});
