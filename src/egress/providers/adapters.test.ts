import { generateKeyPairSync } from "node:crypto";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { frameOf } from "../../../test/support/clouds/bedrock.ts";
import { cloudBefore, clouds, defer, loopbackServer } from "../../../test/support/index.ts";
import { scriptedModel } from "../../testing/scripted-model.ts";
import { split } from "../conversation/messages.ts";
import { forward, prepare } from "../forward.ts";
import { openProviders } from "./providers.ts";

const ASK = { model: "claude-sonnet-5-6", max_tokens: 9, stream: true, messages: [{ role: "user", content: "Hi" }] };
const headers = { "anthropic-version": "2023-06-01", "anthropic-beta": "interleaved-thinking-2025-05-14" };

const open = (settings) =>
  openProviders({ config: { providers: { it: settings }, provider: "it" }, env: { modelUrl: "" } }).default;

async function send(
  provider,
  fields = {},
  { path = "/v1/messages?beta=true", signal = new AbortController().signal, onEvent = undefined } = {},
) {
  const written = prepare(provider, { path, headers }, split({ ...ASK, ...fields }));
  return "answer" in written ? written : forward(provider, written, signal, onEvent);
}

async function before(name, script = () => "Grüße.", mayRefuse = false) {
  const model = await scriptedModel(script);
  defer(model.close);
  const cloud = await cloudBefore(name, model, { mayRefuse });
  return { model, cloud, provider: open(cloud.provider) };
}

function later(ms: number) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms });
  onTestFinished(() => void vi.useRealTimers());
}

describe.each(clouds)("on %s", (name) => {
  test.each([true, false])(
    "a request with stream: %s is answered as the Messages API would, with its usage",
    async (stream) => {
      const { provider, model } = await before(name, () => ({
        text: "Grüße.",
        usage: { input_tokens: 9, output_tokens: 4 },
      }));
      const events = [];
      const { answer, response, failure } = await send(
        provider,
        { stream },
        { onEvent: ({ type }) => events.push(type) },
      );
      expect(failure).toBeUndefined();
      expect(response).toMatchObject({ content: [{ text: "Grüße." }], usage: { input_tokens: 9, output_tokens: 4 } });
      expect(answer.body).toMatch(stream ? /^event: message_start\n.*event: message_stop\n/s : /^\{"id"/);
      expect(events.includes("content_block_delta")).toBe(stream);
      expect(model.requests[0].headers["anthropic-beta"]).toBe(headers["anthropic-beta"]);
    },
  );

  test("tokens are counted, and a key does in place of credentials", async () => {
    const { cloud } = await before(name);
    const provider = open({
      ...cloud.provider,
      credentials: undefined,
      key: ` ${cloud.key}\n`,
      ...(name === "vertex" && { project: "acme-prod" }),
    });
    const fields = { max_tokens: undefined, stream: undefined, thinking: { type: "enabled", budget_tokens: 2000 } };
    const { answer } = await send(provider, fields, { path: "/v1/messages/count_tokens?beta=true" });
    expect(JSON.parse(answer.body)).toEqual({ input_tokens: expect.any(Number) });
  });

  test("a number that JavaScript would round is sent as it stands", async () => {
    const { provider } = await before(name);
    const messages = '[{"role":"user","content":"Hi","n":12345678901234567890}]';
    expect(prepare(provider, { path: "/v1/messages", headers }, { ...split(ASK), messages }).body.toString()).toContain(
      messages,
    );
  });

  test.each([
    [429, { status: 429, retryAfterMs: 30_000 }, "rate_limit_error"],
    [529, { status: 529 }, "overloaded_error"],
    [500, { status: 500 }, "api_error"],
    [400, { status: 400 }, "invalid_request_error"],
  ])("its own form of a %i reaches the agent's process in Anthropic's", async (status, expected, type) => {
    const { provider } = await before(name, () => ({
      error: { status, message: "The reason.", headers: { "retry-after": "30" } },
    }));
    const { answer, failure } = await send(provider);
    expect(failure).toMatchObject({ ...expected, message: expect.stringMatching(/: The reason\.$/) });
    expect(answer.status).toBe(status);
    expect(JSON.parse(answer.body)).toEqual({ type: "error", error: { type, message: "The reason." } });
  });

  test.each([
    [{ streamError: { type: "rate_limit_error" } }, 429],
    [{ streamError: { type: "overloaded_error" } }, 529],
    [{ streamError: { type: "api_error" } }, 500],
    [{ cut: true }, 502],
  ])("a stream that ends in %j is to be tried again, and what had come is metered", async (fault, status) => {
    const { provider } = await before(name, () => ({ text: "Half an answer", ...fault }));
    const { answer, response, uncountedBytes } = await send(provider);
    expect(answer.status).toBe(status);
    expect([response.usage.input_tokens > 0, uncountedBytes]).toEqual([true, 14]);
  });

  test("wrong credentials are final, and the message names the setting and no secret", async () => {
    const { cloud } = await before(name, undefined, true);
    const wrong = { vertex: { client_email: "other@acme.example" }, foundry: { clientSecret: "hunter2/+" } }[name] ?? {
      secretAccessKey: "hunter2/+",
    };
    const outcome = await send(open({ ...cloud.provider, credentials: { ...cloud.provider.credentials, ...wrong } }));
    expect(outcome.answer).toMatchObject({ status: 403, headers: { "x-should-retry": "false" } });
    const { message, detail = message } = outcome.failure;
    expect(message).toMatch(/Check providers\.it\.credentials\.$/);
    expect(detail).toMatch(/does not match|not found|Invalid client secret/);
    expect(JSON.stringify(outcome)).not.toMatch(/hunter2|session\+token|ASIA|[\da-f]{64}/);
    expect(cloud.requests).toHaveLength(1);
  });

  test("an error that quotes what a request was signed with does not repeat it", async () => {
    const { cloud, model, provider } = await before(name);
    model.script(() => ({ error: { status: 400, message: `Bad: ${JSON.stringify(cloud.requests.at(-1).headers)}` } }));
    const told = JSON.stringify(await send(provider));
    expect(told).toContain("[key]");
    expect(told).not.toMatch(/token-\w|session\+token|ASIA|[\da-f]{64}/);
  });

  test("an id that it does not know points to `models`", async () => {
    const { cloud } = await before(name, undefined, true);
    const { failure } = await send(open({ ...cloud.provider, models: { [ASK.model]: "other" } }));
    expect(failure.message).toMatch(/Check (providers\.it\.url and )?providers\.it\.models\.$/);
  });

  test("a request over its limit is not sent", async () => {
    const { cloud, provider } = await before(name);
    const megabytes = { vertex: 30, foundry: 32 }[name] ?? 20;
    const { answer, failure } = await send(provider, { system: "x".repeat(megabytes * 2 ** 20) });
    expect([answer.status, cloud.requests]).toEqual([413, []]);
    expect(failure.message).toContain(`${megabytes} MB`);
  });

  test("the variables that the makers' packages read change nothing", async () => {
    const other = await loopbackServer((_, response) => response.end());
    for (const cloud of ["", "BEDROCK_", "BEDROCK_MANTLE_", "VERTEX_", "FOUNDRY_"])
      vi.stubEnv(`ANTHROPIC_${cloud}BASE_URL`, other.url);
    for (const variable of ["ANTHROPIC_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION", "CLOUD_ML_REGION"])
      vi.stubEnv(variable, "CANARY");
    const { cloud, provider } = await before(name);
    expect((await send(provider)).failure).toBeUndefined();
    expect([other.requests, JSON.stringify(cloud.requests).includes("CANARY")]).toEqual([[], false]);
  });
});

describe.each(["vertex", "foundry"])("an access token for %s", (name) => {
  test("is fetched once for many requests, and again shortly before it expires", async () => {
    const { cloud, provider } = await before(name);
    await Promise.all([send(provider), send(provider), send(provider)]);
    later(50 * 60_000);
    await send(provider);
    expect(cloud.tokens.size).toBe(1);
    later(6 * 60_000);
    expect((await send(provider)).failure).toBeUndefined();
    expect(cloud.tokens.size).toBe(2);
  });

  test("that was revoked is replaced, with no failure", async () => {
    const { cloud, provider } = await before(name, undefined, true);
    await send(provider);
    cloud.tokens.clear();
    expect((await send(provider)).failure).toBeUndefined();
    expect(cloud.refused).toHaveLength(1);
  });

  test("is asked for again after its issuer was down", async () => {
    const { cloud } = await before(name);
    cloud.tokens.add("issued");
    const statuses = [503, 200];
    const issuer = await loopbackServer((_, response) =>
      response.writeHead(statuses.shift()).end('{"access_token":"issued"}'),
    );
    const credentials = {
      ...cloud.provider.credentials,
      [name === "vertex" ? "token_uri" : "authorityHost"]: issuer.url,
    };
    const provider = open({ ...cloud.provider, credentials });
    expect((await send(provider)).answer).toMatchObject({ status: 502, headers: { "x-should-retry": "true" } });
    expect((await send(provider)).failure).toBeUndefined();
  });

  test("may come from a function", async () => {
    const { cloud } = await before(name);
    cloud.tokens.add("from-a-function");
    const settings = {
      ...cloud.provider,
      credentials: async () => "from-a-function",
      ...(name === "vertex" && { project: "acme-prod" }),
    };
    expect((await send(open(settings))).failure).toBeUndefined();
  });
});

test.each(["from-a-client", { token: "from-a-client" }])(
  "a Google client that gives %j signs for Vertex",
  async (token) => {
    const { cloud } = await before("vertex");
    cloud.tokens.add("from-a-client");
    const credentials = { getAccessToken: async () => token };
    expect((await send(open({ ...cloud.provider, project: "acme-prod", credentials }))).failure).toBeUndefined();
  },
);

test("a rejection that a credentials function leaves unhandled is reported, and ends no process", async () => {
  const { cloud } = await before("bedrock");
  const credentials = () => {
    void Promise.reject(new Error("A refresh in the background."));
    return cloud.provider.credentials;
  };
  const report = vi.fn();
  const config = { providers: { it: { ...cloud.provider, credentials } }, provider: "it" };
  expect((await send(openProviders({ config, env: { modelUrl: "" }, report }).default)).failure).toBeUndefined();
  expect(report.mock.calls).toEqual([["providers.it.credentials", new Error("A refresh in the background.")]]);
});

test("a key of another service account gets no token", async () => {
  const { cloud } = await before("vertex");
  const private_key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({
    type: "pkcs8",
    format: "pem",
  });
  const { failure } = await send(
    open({ ...cloud.provider, credentials: { ...cloud.provider.credentials, private_key } }),
  );
  expect(failure.message).toContain("Invalid JWT Signature");
});

test("AWS keys from a function are kept until shortly before their expiration", async () => {
  const { cloud } = await before("bedrock");
  const credentials = vi.fn(async () => ({
    ...cloud.provider.credentials,
    expiration: new Date(Date.now() + 3_600_000),
    $source: {},
  }));
  const provider = open({ ...cloud.provider, credentials });
  await Promise.all([send(provider), send(provider)]);
  later(50 * 60_000);
  await send(provider);
  expect(credentials).toHaveBeenCalledTimes(1);
  later(6 * 60_000);
  await send(provider);
  expect(credentials).toHaveBeenCalledTimes(2);
});

test("a function that throws is tried again and shows the operator alone why; one that hangs can be abandoned", async () => {
  const { cloud } = await before("bedrock");
  const withFunction = (credentials) => open({ ...cloud.provider, credentials });
  const { answer, failure } = await send(withFunction(() => Promise.reject(new Error("No profile in /home/ops"))));
  expect([answer.status, failure.detail]).toEqual([502, "No profile in /home/ops"]);
  expect(answer.body + failure.message).not.toContain("/home/ops");
  expect((await send(withFunction(() => ({})))).failure).toMatchObject({
    status: 401,
    message: expect.stringContaining("must give { accessKeyId"),
  });

  const stop = new AbortController();
  const hanging = send(
    withFunction(() => new Promise(() => stop.abort())),
    {},
    { signal: stop.signal },
  );
  expect((await hanging).failure.message).toContain("aborted");
  expect(cloud.requests).toEqual([]);
});

test("on Bedrock's runtime, a model with no id is not sent under a guess, and an ARN is signed as it is sent", async () => {
  const { cloud } = await before("bedrock");
  const { answer, failure } = await send(open({ ...cloud.provider, models: {} }));
  expect([answer.status, cloud.requests]).toEqual([403, []]);
  expect(failure.message).toBe("The model provider has no id for claude-sonnet-5-6. Add one to providers.it.models.");
  const arn = "arn:aws:bedrock:eu-central-1:123456789012:inference-profile/global.anthropic.claude-sonnet-5-6-v1:0";
  expect((await send(open({ ...cloud.provider, models: { [ASK.model]: arn } }))).failure).toBeUndefined();
});

test("a damaged frame fails the request, and the connection is given up", async () => {
  const damaged = frameOf('{"type":"ping"}');
  damaged[40] ^= 1;
  let closed;
  const { url } = await loopbackServer((_, response) => {
    closed = new Promise((resolve) => response.on("close", resolve));
    response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" }).write(damaged);
  });
  const { answer, failure } = await send(
    open({ type: "bedrock", url, region: "us-east-1", key: "a-key", models: { [ASK.model]: "id" } }),
  );
  expect([answer.status, failure.message]).toEqual([502, expect.stringContaining("checksum")]);
  await closed;
});

test("a redirect is not followed, so the key goes nowhere else", async () => {
  const other = await loopbackServer((_, response) => response.end());
  const { url } = await loopbackServer((_, response) => response.writeHead(307, { location: other.url }).end());
  const { answer, failure } = await send(open({ type: "anthropic", url, key: "a-key" }));
  expect([answer.status, other.requests]).toEqual([403, []]);
  expect(failure.message).toMatch(/answered 307.*Check providers\.it\.url/);
});

test.each([
  [{ type: "anthropic" }, "https://api.anthropic.com/v1/messages", 1],
  [
    { type: "Bedrock", region: " US-East-1", models: { "claude-haiku-4-5-20251001": "global.anthropic.h:0" } },
    "https://bedrock-runtime.us-east-1.amazonaws.com/model/global.anthropic.h:0/invoke",
    1,
  ],
  [
    { type: "bedrock", region: "us-east-1", models: { "claude-haiku-4-5-20251001": "us.anthropic.h" } },
    "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.h/invoke",
    1.1,
  ],
  [
    { type: "bedrock", region: "us-east-1", endpoint: "mantle", priceFactor: 0.8 },
    "https://bedrock-mantle.us-east-1.api.aws/anthropic/v1/messages",
    0.8,
  ],
  [
    { type: "bedrock", region: "us-east-1", url: "https://bedrock-mantle.us-east-1.api.aws/" },
    "https://bedrock-mantle.us-east-1.api.aws/anthropic/v1/messages",
    1.1,
  ],
  ...[
    ["global", "aiplatform.googleapis.com", 1],
    ["eu", "aiplatform.eu.rep.googleapis.com", 1.1],
    ["us-east5", "us-east5-aiplatform.googleapis.com", 1.1],
  ].map(([region, host, factor]) => [
    { type: "vertex", region, project: "p" },
    `https://${host}/v1/projects/p/locations/${region}/publishers/anthropic/models/claude-haiku-4-5@20251001:rawPredict`,
    factor,
  ]),
  [{ type: "foundry", resource: "Acme" }, "https://acme.services.ai.azure.com/anthropic/v1/messages", 1],
  [
    { type: "foundry", url: "https://acme.services.ai.azure.com/anthropic/v1/messages/" },
    "https://acme.services.ai.azure.com/anthropic/v1/messages",
    1,
  ],
])("%j is written to %s, at %d times the price", (settings, url, factor) => {
  const [provider, model] = [open({ ...settings, key: "a-key" }), "claude-haiku-4-5-20251001"];
  expect(prepare(provider, { path: "/v1/messages", headers }, split({ model, messages: [] })).url).toBe(url);
  expect(provider.priceFactor(model)).toBe(factor);
});

test("a cloud's refusal names the operator's account to the operator alone", async () => {
  const message = "User: arn:aws:sts::123456789012:assumed-role/worker is not authorized.";
  const { url } = await loopbackServer((_, response) => response.writeHead(403).end(JSON.stringify({ message })));
  const { answer, failure } = await send(
    open({ type: "bedrock", endpoint: "mantle", region: "r", url, key: "secret" }),
  );
  expect(failure.detail).toBe(message);
  expect(failure.message + answer.body).not.toContain("123456789012");
});

test("a wrong path on Bedrock, which answers 200, is a final failure that names the url", async () => {
  const { cloud } = await before("bedrock", undefined, true);
  const { answer, failure } = await send(open({ ...cloud.provider, url: `${cloud.url}/wrong` }));
  expect(failure.message).toMatch(/UnknownOperationException.*Check providers\.it\.url\.$/);
  expect(answer.headers["x-should-retry"]).toBe("false");
});
