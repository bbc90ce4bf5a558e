import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { toFile } from "@anthropic-ai/sdk";
import { expect, test } from "vitest";
import { runProgram } from "../support/command.ts";
import { cliCommand, openShop, tempDir } from "../support/index.ts";
import { assumeRole, startS3 } from "../support/s3.ts";

test("a real store's temporary credentials serve a server, which renews them from a file, and doctor and backup", {
  timeout: 180_000,
}, async () => {
  const s3 = await startS3({ tokens: true });
  const file = join(tempDir(), "s3.json");
  const first = await assumeRole(s3);
  writeFileSync(file, JSON.stringify(first));
  const { client, options, model, server } = await openShop({
    env: { TENANTRY_S3_URL: s3.url, TENANTRY_S3_CREDENTIALS_FILE: file },
    fixture: "gated",
  });
  const upload = async (text) =>
    client.beta.files.upload({ file: await toFile(Buffer.from(text), "a.txt") }, { maxRetries: 0 });
  await upload("one");
  // This store's tokens last a quarter of an hour at least, so a spoilt one stands for one that has expired.
  writeFileSync(
    file,
    JSON.stringify({ ...first.Credentials, SessionToken: "spoilt", Expiration: "2020-01-01T00:00:00Z" }),
  );
  await expect(upload("two")).rejects.toMatchObject({ status: expect.toSatisfy((status) => status >= 500) });
  await server.waitFor(/The S3 credentials have expired/);
  const { Credentials } = await assumeRole(s3);
  writeFileSync(file, JSON.stringify(Credentials));
  await upload("three");

  const env = {
    TENANTRY_MODEL_URL: model.url,
    TENANTRY_DATABASE_URL: options.databaseUrl,
    TENANTRY_S3_URL: s3.url,
    TENANTRY_S3_ACCESS_KEY: Credentials.AccessKeyId,
    TENANTRY_S3_SECRET_KEY: Credentials.SecretAccessKey,
    TENANTRY_S3_SESSION_TOKEN: Credentials.SessionToken,
  };
  const tenantry = async (args, more = {}) =>
    (await runProgram([...cliCommand, ...args], { env: { ...env, ...more } })).out;
  const doctor = (more = {}) => tenantry(["doctor", "--config", options.config], more);
  expect(await tenantry(["backup", "file"])).toMatch(/Saved \d+ rows and 2 blobs/);
  expect(await doctor()).toMatch(/^ok +S3 /m);
  expect(await doctor({ TENANTRY_S3_SESSION_TOKEN: "" })).toMatch(/^failed +S3 .*give its TENANTRY_S3_SESSION_TOKEN/m);
  expect(await doctor({ TENANTRY_S3_URL: `${s3.url}-other` })).not.toMatch(/^ok +S3 /m);
});
