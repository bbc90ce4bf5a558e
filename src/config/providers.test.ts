import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { checkConfig } from "./check.ts";
import { checkProviders } from "./providers.ts";

const private_key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({
  type: "pkcs8",
  format: "pem",
});
const account = { type: "service_account", project_id: "acme", client_email: "a@acme.example", private_key };
const vertex = (credentials) => ({ type: "vertex", region: "global", credentials });
const entra = { tenantId: "t", clientId: "c", clientSecret: "hunter2" };

function mistakeIn(it): string {
  try {
    checkConfig({ agents: {}, providers: { it } });
    return "none";
  } catch (error) {
    return error.message;
  }
}

test.each([
  ["hunter2", /providers\.it is a string/],
  [{ key: "hunter2" }, /it\.type is missing/],
  [{ type: "bedrok" }, /Did you mean "bedrock"/],
  [{ type: "anthropic" }, /it\.key is missing/],
  [{ type: "anthropic", key: "Bearer hunter2" }, /it\.key holds a space/],
  [{ type: "anthropic", key: "k", url: "https://me:hunter2@x.example" }, /it\.url is not a base URL/],
  [{ type: "anthropic", key: "k", priceFactor: -1 }, /priceFactor is not usable/],
  [{ type: "bedrock", region: "us-east-1" }, /needs either key or credentials.*never looked for/],
  [{ type: "bedrock", region: "us-east-1", key: "k", credentials: () => {} }, /needs either key or credentials/],
  [{ type: "bedrock", region: "us-east-1", credentials: "hunter2" }, /credentials is a string/],
  [
    { type: "bedrock", region: "us-east-1", credentials: { accessKeyId: "a" } },
    /credentials\.secretAccessKey is missing/,
  ],
  [{ type: "bedrock", region: "x.example/", key: "k" }, /region is not usable/],
  [{ type: "bedrock", region: "us-east-1", key: "k", models: { a: "../b" } }, /models\.a is not a model's id/],
  [{ type: "vertex", region: "x.example#", project: "p", key: "k" }, /region is not usable/],
  [{ type: "vertex", region: "eu", project: "../p", key: "k" }, /project is not usable/],
  [{ type: "vertex", region: "eu", projectId: "p", key: "k" }, /Did you mean "project"/],
  [{ type: "vertex", region: "eu", key: "k" }, /project is missing/],
  [vertex({ ...account, project_id: "../p" }), /project is missing/],
  [vertex("/etc/hunter2.json"), /its JSON, not the path of its file/],
  [
    vertex({ type: "external_account", credential_source: { executable: { command: "hunter2" } } }),
    /type is not "service_account"/,
  ],
  [vertex({ ...account, private_key: "hunter2" }), /private_key is not an RSA private key/],
  [vertex({ ...account, token_uri: "file:///hunter2" }), /token_uri is not a base URL/],
  [{ type: "foundry", resource: "x.example/", key: "k" }, /resource is not usable/],
  [{ type: "foundry", key: "k" }, /needs either resource or url/],
  [{ type: "foundry", resource: "r", credentials: { ...entra, tenantId: "../x" } }, /tenantId is not a directory's id/],
])("the provider %j is refused, with the remedy and no secret", (it, message) => {
  expect(mistakeIn(it)).toMatch(message);
  expect(mistakeIn(it)).not.toContain("hunter2");
});

test("the default must be one of the providers", () => {
  const providers = { eu: { type: "anthropic", key: "k" } };
  expect(() => checkConfig({ agents: {}, providers, provider: "EU" })).toThrow(
    'provider is not among the config\'s providers. Did you mean "eu"?',
  );
});

test("an unset variable stops only a process that would use the provider", () => {
  const it = { type: "bedrock", region: "us-east-1", credentials: { accessKeyId: undefined, secretAccessKey: "" } };
  expect(mistakeIn(it)).toBe("none");
  expect(() => checkProviders({ it })).toThrow(
    /providers\.it\.credentials\.accessKeyId is missing.*secretAccessKey is blank/s,
  );
});

test.each([
  ["as text, with a BOM", `\ufeff${JSON.stringify(account, null, 2)}\r\n`],
  ["with CRLF", { ...account, private_key: private_key.replaceAll("\n", "\r\n") }],
  ["with escaped line breaks", { ...account, private_key: private_key.replaceAll("\n", "\\n") }],
  ["with keys that name a program", { ...account, credential_source: { executable: { command: "run" } } }],
])("a service account's key %s is read, and only what signs is kept", (_, given) => {
  const { type: __, ...kept } = account;
  expect(checkProviders({ it: vertex(given) }).it).toEqual({
    ...vertex({ ...kept, token_uri: "https://oauth2.googleapis.com/token" }),
    project: "acme",
    models: {},
  });
});

test.each([
  [{ type: "anthropic", key: "k", url: undefined }, "providers.it.url is undefined"],
  [
    { type: "foundry", resource: "r", credentials: { ...entra, authorityHost: undefined } },
    "it.credentials.authorityHost is undefined",
  ],
])("an address from an unset variable never means the public one: %j", (it, mistake) => {
  expect(() => checkProviders({ it })).toThrow(mistake);
});
