import { once } from "node:events";
import { createServer } from "node:https";
import { createSecureContext } from "node:tls";
import { beforeAll, beforeEach, expect, test, vi } from "vitest";
import * as options from "../src/harness/options.ts";
import * as guards from "../src/net/guard.ts";
import { defer, inProcess, openRunner } from "./support/index.ts";
import { delegate, obeyAll } from "./support/roster.ts";
import { testAuthority } from "./support/secret-api.ts";

const model = "claude-sonnet-5-6";
const toolset = (...configs) => ({ type: "agent_toolset_20260401", configs });

let server;
let client;
let port;
/** What the site was asked for. */
const visits = [];
beforeAll(async () => {
  // One loopback server is every site, and the agent's process trusts its certificates.
  const authority = await testAuthority();
  const SNICallback = async (host, done) => done(null, createSecureContext(await authority.issue(host)));
  const site = createServer({ SNICallback }, ({ url, headers }, response) => {
    visits.push(headers.host.split(":")[0]);
    const [, to] = url.split("/to/");
    response.writeHead(to ? 302 : 200, to ? { location: `https://${to}:${port}/` } : {}).end("A page.");
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  defer(() => site.close().closeAllConnections());
  ({ port } = site.address());
  const [{ addressGuard }, { isolatedOptions }] = [{ ...guards }, { ...options }];
  const spies = [
    vi.spyOn(guards, "addressGuard").mockImplementation((hosts) => {
      const guard = addressGuard(hosts);
      return { ...guard, resolve: () => guard.resolve("127.0.0.1", port) };
    }),
    vi.spyOn(options, "isolatedOptions").mockImplementation((...given) => {
      const made = isolatedOptions(...given);
      return { ...made, env: { ...made.env, NODE_EXTRA_CA_CERTS: authority.file } };
    }),
  ];
  defer(() => spies.map((spy) => spy.mockRestore()));

  const builtins = { web_fetch: "allow", web_search: "allow" };
  server = await inProcess({
    sandbox: "none",
    privateHosts: [`127.0.0.1:${port}`],
    agents: {
      reader: {
        model,
        builtins,
        network: ["*.test"],
        web: {
          fetch: { allowedDomains: ["Shop.test", "www.news.test", "xn--bcher-kva.test", "shop.example"] },
          search: { allowedDomains: ["shop.test", "news.test"], userLocation: { country: "FR" } },
        },
      },
    },
  });
  ({ client } = await server.as({ roles: ["admin"] }));
});
beforeEach(() => {
  server.model.script(obeyAll);
  server.model.requests.length = 0;
  visits.length = 0;
});

const fetchOf = (host, path = "") => ["web_fetch", { url: `https://${host}:${port}/${path}`, prompt: "Sum up." }];
const searches = () => server.model.requests.flatMap(({ body }) => body.tools?.filter(({ type }) => type) ?? []);
const create = (...configs) => client.beta.agents.create({ name: "Reader", model, tools: [toolset(...configs)] });

test("web_fetch reaches listed domains and their subdomains, within its network, and no other even by redirect", async () => {
  const session = await openRunner(client, "reader");
  const hosts = ["DOCS.shop.test", "bücher.test", "myshop.test", "shop.test.other.test", "news.test", "shop.example"];
  const calls = await session.run(...hosts.map((host) => fetchOf(host)));
  expect(calls.filter(({ result }) => result.includes("url_not_allowed"))).toHaveLength(3);
  expect(calls.filter(({ result }) => result.includes("not in this agent's network"))).toHaveLength(1);
  expect(visits.splice(0).sort()).toEqual(["docs.shop.test", "xn--bcher-kva.test"]);

  await session.run(fetchOf("shop.test", "to/www.shop.test"));
  expect(visits.splice(0)).toEqual(["shop.test", "www.shop.test"]);
  await session.run(fetchOf("www.news.test", "to/news.test"), fetchOf("shop.test", "to/docs.shop.test"));
  expect(visits.sort()).toEqual(["shop.test", "www.news.test"]);
});

test("the provider is sent the lists, whatever the model asks for, and an override can only narrow the config's", async () => {
  const tools = [toolset({ name: "web_search", blocked_domains: ["news.test"] }, { name: "web_fetch" })];
  const session = await openRunner(client, { type: "agent_with_overrides", id: "reader", tools });
  const search = async (more) => (await session.run(["web_search", { query: "tea", ...more }]))[0];
  await search({});
  await search({ allowed_domains: ["docs.shop.test", "other.test"] });
  expect((await search({ allowed_domains: ["other.test"] })).result).toContain("url_not_allowed");
  expect(searches()).toMatchObject([
    { allowed_domains: ["shop.test"], user_location: { type: "approximate", country: "FR" } },
    { allowed_domains: ["docs.shop.test"] },
  ]);
  expect((await session.run(fetchOf("other.test")))[0].result).toContain("url_not_allowed");
});

test("a member is held to its own lists and to its coordinator's, and a page is cut to max_content_tokens", async () => {
  const member = await create(
    { name: "web_search", blocked_domains: ["one.test"] },
    { name: "web_fetch", blocked_domains: ["ads.shop.test"], max_content_tokens: 5 },
  );
  const { id } = await client.beta.agents.create({
    name: "Lead",
    model,
    tools: [
      toolset(
        { name: "web_search", blocked_domains: ["two.test"] },
        { name: "web_fetch", allowed_domains: ["shop.test"] },
      ),
    ],
    multiagent: { type: "coordinator", agents: [member.id] },
  });
  const config = { type: "cloud", networking: { type: "unrestricted" } };
  const environment = await client.beta.environments.create({ name: "Open", config });
  const session = await openRunner(client, id, { environment_id: environment.id });
  server.model.script((request) => (request.prompt.includes("A page.") ? "茶".repeat(100) : obeyAll(request)));
  const fetches = ["shop.test", "ads.shop.test", "other.test"].map((host) => fetchOf(host));
  const { text } = await session.turn(delegate("Reader", ["web_search", { query: "tea" }], ...fetches));
  expect(visits).toEqual(["shop.test"]);
  expect(text).toMatch(/[^茶]茶{6}\s+\[Cut off at about 5 tokens/);
  expect(searches()).toMatchObject([{ blocked_domains: ["one.test", "two.test"] }]);
});

test("the options are shown as they were sent, and a wrong one is refused with its place", async () => {
  const user_location = { type: "approximate", country: "US", timezone: "America/Los_Angeles" };
  const configs = [
    { name: "web_search", allowed_domains: ["example.com/blog", "Arxiv.org/"], user_location },
    { name: "web_fetch", blocked_domains: ["ads.example.com"], max_content_tokens: 50_000 },
  ];
  const { id, tools } = await create(configs[0], {
    ...configs[1],
    allowed_domains: null,
    url_sources: { user_input: "all" },
  });
  expect(tools[0].configs.slice(0, 2)).toMatchObject(configs);
  expect((await client.beta.agents.update(id, { tools })).version).toBe(1);

  for (const [config, message] of [
    [{ allowed_domains: ["a.test"], blocked_domains: ["b.test"] }, /Only one of allowed_domains or blocked_domains/],
    [{ allowed_domains: [] }, /allowed_domains: Empty list of domains is ambiguous/],
    [{ allowed_domains: ["a.test", "127.1"] }, /allowed_domains.1.?: IP addresses are not supported/],
    [{ blocked_domains: ["a.test", "A.test/"] }, /twice/],
    [{ url_sources: { user_input: "none" } }, /url_sources can only be/],
    [{ name: "web_search", user_location: { ...user_location, timezone: "Mars" } }, /IANA/],
    [{ name: "read", allowed_domains: ["a.test"] }, /allowed_domains/],
  ])
    await expect(create({ name: "web_fetch", ...config })).rejects.toThrow(message);
});
