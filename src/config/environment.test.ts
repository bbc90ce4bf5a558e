import { expect, test } from "vitest";
import { readEnvironment } from "./environment.ts";

test("blank variables and other programs' variables leave the defaults", () => {
  const env = { TENANTRY_SECRET: " ", TENANTRY_MODEL_URL: "", ANTHROPIC_API_KEY: "k", ANTHROPIC_BASE_URL: "http://x" };
  expect(readEnvironment(env)).toEqual({
    capacity: 200,
    spares: 2,
    modelUrl: "https://api.anthropic.com",
    logLevel: "info",
  });
});

test("stray whitespace, letter case and a trailing slash make no difference", () => {
  expect(
    readEnvironment({
      TENANTRY_MODEL_KEY: "\ufeffmodel-key\r\n",
      TENANTRY_MODEL_URL: " HTTP://127.0.0.1:9000/anthropic/ ",
      TENANTRY_DATABASE_URL: "postgresql://me@/app?host=/run/postgresql\r",
      TENANTRY_OPERATOR_KEY: " operator-key",
      TENANTRY_SECRET: `${"s".repeat(32)}\n`,
      TENANTRY_LOG_LEVEL: "DEBUG",
    }),
  ).toEqual({
    capacity: 200,
    spares: 2,
    modelKey: "model-key",
    modelUrl: "http://127.0.0.1:9000/anthropic",
    databaseUrl: "postgresql://me@/app?host=/run/postgresql",
    operatorKey: "operator-key",
    secret: "s".repeat(32),
    logLevel: "debug",
  });
});

test.each([
  ["TENANTRY_MODEL_KEY", "Bearer hunter2"],
  ["TENANTRY_OPERATOR_KEY", "hunter2…"],
  ["TENANTRY_MODEL_URL", "hunter2.example"],
  ["TENANTRY_MODEL_URL", "https://me:hunter2@models.example"],
  ["TENANTRY_MODEL_URL", "https://models.example?key=hunter2"],
  ["TENANTRY_DATABASE_URL", "mysql://me:hunter2@db.example/app"],
  ["TENANTRY_DATABASE_DIRECT_URL", "hunter2.example:5432"],
  ["TENANTRY_DATABASE_DIRECT_URL", "postgres://me:hunter2@db.example/with-no-main-url"],
  ["TENANTRY_S3_SESSION_TOKEN", "hunter2\nwrapped"],
  ["TENANTRY_S3_CREDENTIALS_FILE", "/hunter2/with-no-bucket"],
  ["TENANTRY_SECRET", "hunter2".padEnd(31, "x")],
])("%s=%s is refused by name, without repeating the value", (name, value) => {
  expect(() => readEnvironment({ [name]: value })).toThrow(name);
  expect(() => readEnvironment({ [name]: value })).not.toThrow("hunter2");
});

test("S3 takes keys with a session token, or a file, and not both", () => {
  const bucket = { TENANTRY_S3_URL: "https://s3.example/files" };
  const keys = { TENANTRY_S3_ACCESS_KEY: "id", TENANTRY_S3_SECRET_KEY: "key", TENANTRY_S3_SESSION_TOKEN: "a+b/c=\r\n" };
  const file = { TENANTRY_S3_CREDENTIALS_FILE: "/run/s3.json" };
  expect(readEnvironment({ ...bucket, ...keys }).s3).toMatchObject({ accessKeyId: "id", sessionToken: "a+b/c=" });
  expect(readEnvironment({ ...bucket, ...file }).s3).toMatchObject({ credentialsFile: "/run/s3.json" });
  expect(() => readEnvironment({ ...bucket, ...keys, ...file })).toThrow("not both");
  expect(() => readEnvironment({ TENANTRY_S3_SESSION_TOKEN: "alone" })).toThrow("go together");
});

test("all mistakes are reported together", () => {
  expect(() => readEnvironment({ TENANTRY_SECRET: "short", TENANTRY_LOG_LEVEL: "degub" })).toThrow(
    /2 mistakes.*openssl rand.*Did you mean "debug"/s,
  );
});
