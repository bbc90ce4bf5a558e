import { expect, test } from "vitest";
import { cloudBefore, clouds, defer, loopbackServer } from "../../../test/support/index.ts";
import { providerSchema } from "../../config/providers.ts";
import { secretCipher } from "../../db/cipher.ts";
import { addressGuard } from "../../net/guard.ts";
import { isLoopback } from "../../testing/loopback.ts";
import { scriptedModel } from "../../testing/scripted-model.ts";
import { split } from "../conversation/messages.ts";
import { forward, prepare } from "../forward.ts";
import { openProviders, providerChooser } from "./providers.ts";

const cipher = secretCipher("s".repeat(32));
const env = { modelUrl: "https://gateway.example", modelKey: "server-key" };
const eu = { type: "bedrock", region: "eu-central-1", key: "eu-key" };
const own = (settings, tenant = "acme") => ({
  provider: { sealed: cipher.seal(tenant, JSON.stringify(providerSchema.parse(settings))) },
  modelKey: null,
});

function chooser(config = {}, privateHosts = [], diverts = undefined) {
  const guard = addressGuard(privateHosts);
  defer(guard.close);
  return providerChooser(
    openProviders({ config: { providers: {}, ...config }, env, diverts }),
    cipher,
    guard.dispatcher,
  );
}

function send(provider) {
  const body = split({ model: "claude-sonnet-5-6", max_tokens: 9, messages: [{ role: "user", content: "Hi" }] });
  const written = prepare(provider, { path: "/v1/messages", headers: { "anthropic-version": "2023-06-01" } }, body);
  return forward(provider, written, new AbortController().signal);
}

const whereTo = (provider) => [provider.url, ...provider.authorize().secrets];

test("a tenant gets the default, a named provider or its own, each under its own key alone", () => {
  const providerFor = chooser({ providers: { eu } });
  expect(whereTo(providerFor("acme", { provider: null, modelKey: null }))).toEqual([env.modelUrl, "server-key"]);
  expect(whereTo(providerFor("acme", { provider: "eu", modelKey: cipher.seal("acme", "theirs") }))).toEqual([
    "https://bedrock-runtime.eu-central-1.amazonaws.com",
    "eu-key",
  ]);
  expect(whereTo(providerFor("acme", own({ type: "anthropic", key: "own-key" })))).toEqual([
    "https://api.anthropic.com",
    "own-key",
  ]);
});

test("a name that has left the config is no provider", () => {
  for (const provider of ["gone", "constructor"])
    expect(chooser({ providers: { eu }, provider: "eu" })("acme", { provider, modelKey: null })).toMatch(
      /is not in this worker's config/,
    );
});

test("a model_key goes to TENANTRY_MODEL_URL while that is the default, and otherwise nowhere", () => {
  const withDefault = (it) =>
    chooser(it && { providers: { it }, provider: "it" })("acme", {
      provider: null,
      modelKey: cipher.seal("acme", "theirs"),
    });
  expect(whereTo(withDefault(undefined))).toEqual([env.modelUrl, "theirs"]);
  expect(whereTo(withDefault({ type: "anthropic", url: env.modelUrl, key: "k" }))).toEqual([env.modelUrl, "theirs"]);
  for (const other of [eu, { type: "anthropic", key: "k" }, { type: "foundry", url: env.modelUrl, key: "k" }])
    expect(withDefault(other)).toMatch(/model_key is for TENANTRY_MODEL_URL/);
});

test("one tenant's provider does not open for another", () => {
  const [providerFor, acmes] = [chooser(), own(eu)];
  providerFor("acme", acmes);
  expect(() => providerFor("globex", acmes)).toThrow();
});

test("a tenant's own is kept until it is changed, or until 1,000 others have been used since", () => {
  const [providerFor, choice] = [chooser(), own(eu)];
  const useOthers = (count: number) => Array.from({ length: count }, (_, n) => providerFor(`t${n}`, own(eu, `t${n}`)));
  const first = providerFor("acme", choice);
  useOthers(999);
  expect(providerFor("acme", choice)).toBe(first);
  useOthers(1000);
  expect(providerFor("acme", choice)).not.toBe(first);
  expect(whereTo(providerFor("acme", own({ ...eu, key: "newer" })))[1]).toBe("newer");
});

test.each(clouds)("a tenant's own %s at a private address is reached only if privateHosts allows it", async (name) => {
  const model = await scriptedModel(["Hello."]);
  defer(model.close);
  const cloud = await cloudBefore(name, model);
  const { answer, failure } = await send(chooser()("acme", own(cloud.provider)));
  expect([answer.status, failure.message, cloud.requests]).toEqual([
    403,
    expect.stringMatching(/not a public address.*the tenant's provider/),
    [],
  ]);
  expect((await send(chooser({}, [`127.0.0.1:${cloud.port}`])("acme", own(cloud.provider)))).failure).toBeUndefined();
});

test("a tenant's own provider cannot send an endless answer", async () => {
  const { url, port } = await loopbackServer((_, response) => response.end(Buffer.alloc(64 * 2 ** 20 + 1)));
  const { failure } = await send(
    chooser({}, [`127.0.0.1:${port}`])("acme", own({ type: "anthropic", url, key: "own-key" })),
  );
  expect(failure.message).toMatch(/exceeded max size/);
});

test("for the test server, only a provider on loopback is itself, and the others need no credentials", () => {
  const providers = { eu: { ...eu, key: undefined }, local: { ...eu, url: "http://localhost:9" } };
  const providerFor = chooser({ providers, provider: "eu" }, [], (url) => !isLoopback(url));
  const choices = [
    { provider: null },
    { provider: "eu" },
    own(eu),
    own({ ...eu, url: "https://localhost.example" }),
    { provider: "local" },
    own({ ...eu, url: "http://[::1]:9" }),
  ];
  expect(choices.map((choice) => providerFor("acme", choice).url)).toEqual([
    ...Array(4).fill(env.modelUrl),
    "http://localhost:9",
    "http://[::1]:9",
  ]);
});
