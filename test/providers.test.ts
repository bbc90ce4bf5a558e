import { beforeAll, beforeEach, expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../src/index.ts";
import { scriptedModel } from "../src/testing/index.ts";
import { commandAs } from "./support/command.ts";
import {
  allAsleep,
  cloudBefore,
  clouds,
  connect,
  conversation,
  defer,
  faultsIn,
  inProcess,
  metric,
  query,
} from "./support/index.ts";
import { doctorOn } from "./support/live-doctor.ts";

const tool = (approval?) => defineTool({ description: "Acts.", input: z.object({}), approval, run: () => "Done." });
const isPro = ({ tenant }) => tenant.vars.plan === "pro";
const fronts = {};
let behind;
let server;
let operator;

beforeAll(async () => {
  behind = await scriptedModel([]);
  defer(behind.close);
  for (const name of clouds) fronts[name] = await cloudBefore(name, behind);
  fronts.own = await cloudBefore("vertex", behind, { mayRefuse: true });
  const agent = {
    model: "claude-sonnet-5-6",
    tools: { look: tool(), refund: tool({}) },
    builtins: { web_search: "allow" },
    sleepAfter: "0s",
  };
  const providers = {
    ...Object.fromEntries(clouds.map((name) => [name, fronts[name].provider])),
    // Only the test server's own rule keeps this one from failing the start, and from being reached.
    production: { type: "bedrock", region: "us-east-1", key: undefined },
  };
  server = await inProcess({
    agents: {
      agent,
      support: {
        model: ({ tenant }) => (isPro({ tenant }) ? "claude-opus-5-5" : "claude-sonnet-5-6"),
        system: ({ tenant }) => `You work for ${tenant.vars.name}.`,
        tools: { look: tool(), refund: { ...tool(), available: isPro } },
        sleepAfter: "0s",
      },
    },
    providers,
    provider: "production",
    privateHosts: [`127.0.0.1:${fronts.own.port}`],
  });
  operator = connect(server.url, server.operatorKey);
});
beforeEach(() => {
  for (const { requests } of [behind, server.model, ...Object.values(fronts)]) requests.length = 0;
  server.model.script(() => "From the default.");
  behind.script(() => "From a cloud.");
});

async function tenant(id: string, provider) {
  const created = await operator.post("/v1/tenants", { body: { id, provider } });
  const admin = await server.as({ tenant: id, roles: ["admin"] });
  const set = (body) => operator.post(`/v1/tenants/${id}`, { body });
  return { created, set, client: admin.client, session: await admin.session("agent") };
}
const reached = () =>
  Object.entries({ default: server.model, ...fronts }).flatMap(([name, { requests }]) =>
    requests.length > 0 ? [name] : [],
  );

test.each([
  ["bedrock", 1.1, false],
  ["mantle", 1.1, false],
  ["vertex", 1.1, true],
  ["foundry", 1, true],
])(
  "on %s alone, a conversation is unbroken by throttling and a pause, and costs %d times the list",
  async (name, factor, searches) => {
    const usage = { input_tokens: 1000, output_tokens: 100 };
    const calls = ["look", "refund", "look"].map((tool) => ({ tool, input: {} }));
    behind.script([
      { error: { status: 429, headers: { "retry-after": "0" } } },
      { calls, usage },
      { text: "Refunded.", usage },
    ]);
    const { session, client } = await tenant(name, name);
    const paused = await session.send("Refund");
    expect(paused.stopReason).toBe("requires_action");
    expect(paused.events.filter(({ type }) => type === "session.error")).toMatchObject([
      { error: { type: "model_rate_limited_error", retry_status: { type: "retrying" } } },
    ]);
    await allAsleep(server);
    expect((await session.decide({ result: "allow" })).text).toBe("Refunded.");

    expect([reached(), fronts[name].refused, faultsIn(behind.requests)]).toEqual([[name], [], []]);
    expect(JSON.stringify(behind.requests.at(-1).messages)).toContain('"signature"');
    expect(behind.requests.at(-1).tools.includes("WebSearch")).toBe(searches);
    expect((await client.get("/v1/usage")).data[0].cost_usd).toBeCloseTo(0.006 * factor, 9);
    expect(await metric(server, `model_requests_total{provider="${name}",outcome="throttled"}`)).toBe(1);
  },
);

test("a conversation follows its tenant from one provider to the next, and none refuses it", async () => {
  const { session, set } = await tenant("moving", null);
  expect((await session.send("One")).text).toBe("From the default.");
  await set({ provider: "bedrock" });
  expect((await session.send("Two")).text).toBe("From a cloud.");
  expect(behind.requests.map(({ refused }) => refused)).toEqual([undefined]);
  await set({ provider: null });
  await session.send("Three");
  expect(conversation(server.model.requests[1]).filter((line) => line.startsWith("user"))).toEqual([
    "user: One",
    "user: Two",
    "user: Three",
  ]);
});

test("a tenant's own provider is used, its secrets are stored encrypted and shown nowhere, and a refusal ends the turn", async () => {
  const { provider } = fronts.own;
  const { created, session, client, set } = await tenant("own", provider);
  expect(created.provider).toEqual({
    type: "vertex",
    url: provider.url,
    region: "eu",
    project: "acme-prod",
    models: {},
  });
  expect((await session.send("Hi")).text).toBe("From a cloud.");

  await set({ provider: { ...created.provider, key: "revoked-token" } });
  fronts.own.requests.length = 0;
  const turn = await session.send("Again");
  expect(turn.error).toMatch(/answered 401.*Check the tenant's provider\.key/);
  expect([reached(), fronts.own.requests.length]).toEqual([["own"], 1]);

  const audit = JSON.stringify(await client.get("/v1/audit"));
  expect(audit).toContain(`"provider":{"type":"vertex","region":"eu","host":"127.0.0.1:${fronts.own.port}"}`);
  const seen = [
    created,
    turn.events,
    await operator.get("/v1/tenants"),
    await client.get("/v1/me"),
    await query(server.databaseUrl, "select * from tenantry.tenants"),
  ];
  expect(audit + JSON.stringify(seen)).not.toMatch(/PRIVATE KEY|gserviceaccount|revoked-token/);
});

test("a tenant whose provider is refused by the guard, or has left the config, gets an error and no other provider", async () => {
  const { session } = await tenant("stranded", {
    type: "anthropic",
    url: `http://localhost:${fronts.foundry.port}`,
    key: "own-key",
  });
  expect((await session.send("Hi")).error).toMatch(/localhost is not a public address.*privateHosts/);
  await query(server.databaseUrl, `update tenantry.tenants set provider = '"retired"' where id = 'stranded'`);
  expect((await session.send("Again")).error).toMatch(/"retired", is not in this worker's config/);
  expect(reached()).toEqual([]);
});

test.each([
  [{ provider: "Vertex" }, /provider: This is not among the config's providers. Did you mean/],
  [{ provider: 7 }, /Give the name of one/],
  [{ provider: { type: "bedrock", region: "us-east-1" } }, /needs either key or credentials/],
  [{ provider: { type: "bedrock", region: "x.example/", key: "k" } }, /provider\.region: This is not usable/],
  [
    { provider: { type: "anthropic", url: "http://127.0.0.1:9", key: "k" } },
    /provider\.url: 127\.0\.0\.1 is not a public address/,
  ],
  [{ provider: "vertex", model_key: "k" }, /cannot have both/],
])("the settings %j make no tenant", async (settings, message) => {
  await expect(operator.post("/v1/tenants", { body: { id: "never", ...settings } })).rejects.toThrow(message);
  await expect(operator.get("/v1/tenants/never")).rejects.toThrow("404");
});

test("the command line sets a tenant's provider, and takes a key only from standard input", async () => {
  const run = commandAs(server.url, server.operatorKey);
  const providerAfter = async (...args) => JSON.parse((await run(...args)).out).provider;
  expect(await providerAfter("tenants create flags --provider mantle --json")).toBe("mantle");
  expect(
    await providerAfter("tenants update flags --provider-stdin --json", '\ufeff{"type":"anthropic","key":"k"}\r\n'),
  ).toEqual({ type: "anthropic", models: {} });
  expect(await run("tenants update flags --provider-stdin", '{"key": hunter2}')).toMatchObject({
    code: 2,
    err: expect.not.stringContaining("hunter2"),
  });
  expect(await providerAfter("tenants update flags --default-provider --json")).toBeNull();
});

test("one agent serves two tenants on two plans, and each provider sees only its tenant's prompt and tools", async () => {
  const tenants = [
    { id: "umbrella", provider: "bedrock", vars: { name: "Umbrella", plan: "pro" } },
    { id: "hooli", provider: "vertex", vars: { name: "Hooli", plan: "starter" } },
  ];
  behind.script(({ results }) => (results.length > 0 ? "Done." : { calls: [{ tool: "look", input: {} }] }));
  await Promise.all(
    tenants.map(async (body) => {
      await operator.post("/v1/tenants", { body });
      const session = await (await server.as({ tenant: body.id })).session("support");
      expect(await session.send("Hello")).toMatchObject({ text: "Done.", calls: [{ isError: false }] });
    }),
  );
  const seenBy = ({ requests }) =>
    requests
      .filter(({ body }) => body.startsWith("{"))
      .map(({ url, body }) => [...new Set(`${url} ${body}`.match(/opus|sonnet|Umbrella|Hooli|mcp__app__\w+/g))].sort());
  expect(seenBy(fronts.bedrock)).toEqual(Array(2).fill(["Umbrella", "mcp__app__look", "mcp__app__refund", "opus"]));
  expect(seenBy(fronts.vertex)).toEqual(Array(2).fill(["Hooli", "mcp__app__look", "sonnet"]));
  expect(reached()).toEqual(["bedrock", "vertex"]);
});

test("doctor checks each provider, with no TENANTRY_MODEL_KEY, and says what it did not try", async () => {
  const { bedrock, own } = fronts;
  const providers = {
    eu: bedrock.provider,
    us: { ...own.provider, credentials: undefined, key: "wrong", project: "acme-prod" },
    bare: { ...bedrock.provider, models: {} },
  };
  const agents = '{ a: { model: "claude-sonnet-5-6" }, b: { model: () => "claude-opus-5-5" } }';
  const config = `{ agents: ${agents}, providers: ${JSON.stringify(providers)}, provider: "eu" }`;
  expect(await doctorOn(config, server.model.url)).toMatchObject({
    code: 1,
    model: expect.stringMatching(/^ok: .* knows claude-sonnet-5-6, claude-opus-5-5, .*\nThe model of b is computed/),
    "provider us": expect.stringMatching(/^failed: .*refused the key.*providers\.us\.key/),
    "provider bare": expect.stringMatching(/^warning: .*no id for claude-sonnet-5-6/),
  });
  expect(reached()).toEqual(["bedrock", "own"]);
  const named = await doctorOn(config, server.model.url, "--provider", "eu", "--model", "claude-opus-5-5");
  expect(named.model).toMatch(/^ok: .* knows claude-sonnet-5-6, claude-opus-5-5\nCounting does not try/);
});
