import { expect, test } from "vitest";
import { checkConfig } from "../config/check.ts";
import { readEnvironment } from "../config/environment.ts";
import { makeLog } from "../telemetry/log.ts";
import { configOpener } from "./open-config.ts";

test.each([
  [new Error("No role"), { message: "No role", stack: expect.stringContaining("open-config.test.ts") }],
  ["No role", { message: "No role" }],
])("what a provider's credentials throw is logged: %s", async (thrown, err) => {
  const logged = [];
  const log = makeLog("error", { write: (line) => logged.push(JSON.parse(line)) });
  const aws = {
    type: "bedrock",
    region: "eu-west-1",
    url: "http://127.0.0.1:9",
    credentials: () => Promise.reject(thrown),
  };
  const config = checkConfig({ sandbox: "none", providers: { aws }, provider: "aws", agents: { a: { model: "m" } } });
  const { runs } = await configOpener({ role: "all", env: readEnvironment({}), log })(config);

  const request = { url: aws.url, headers: {}, body: Buffer.from("") };
  await expect(runs.providers.default.authorize(request, new AbortController().signal)).rejects.toThrow();
  expect(logged).toMatchObject([{ source: "providers.aws.credentials", err }]);
});
