import { beforeAll, expect, test } from "vitest";
import { inProcess, openRunner } from "./support/index.ts";

let client;
let environments;
// No sandbox is in force here, so nothing is installed, and these registries are never asked.
beforeAll(async () => {
  const server = await inProcess({
    agents: {},
    sandbox: "none",
    registries: { pip: "http://127.0.0.1:1/simple", npm: "http://127.0.0.1:2" },
    tenantAgents: { network: ["127.0.0.1:1"], builtins: ["bash"] },
  });
  ({ client } = await server.as({ roles: ["admin"] }));
  ({ environments } = client.beta);
});

const create = (config) => environments.create({ name: "Analysis", config: { type: "cloud", ...config } });
const NONE = { apt: [], cargo: [], gem: [], go: [], npm: [], pip: [] };

test("an environment of type anthropic_cloud is one of type cloud", async () => {
  const { id, config } = await create({ type: "anthropic_cloud" });
  expect(config).toEqual((await create({})).config);
  expect((await environments.update(id, { config: { type: "anthropic_cloud" } })).config.type).toBe("cloud");
  await expect(create({ type: "self_hosted" })).rejects.toThrow(/400.*Self-hosted work queues/);
});

test("an update keeps the packages and the parts of the network that it leaves out", async () => {
  const networking = { type: "limited", allowed_hosts: ["a.example"], allow_package_managers: true };
  const { id } = await create({ networking, packages: { type: "packages", pip: ["pandas"], apt: ["git"], go: null } });
  const update = async (config) => (await environments.update(id, { config: { type: "cloud", ...config } })).config;
  expect(await update({ networking: { type: "limited", allow_mcp_servers: true } })).toEqual({
    type: "cloud",
    networking: { ...networking, allow_mcp_servers: true },
    packages: { ...NONE, pip: ["pandas"], apt: ["git"] },
  });
  const closed = { type: "limited", allow_package_managers: false };
  await expect(update({ networking: closed })).rejects.toThrow(/400.*allow_package_managers/);
  expect((await update({ networking: closed, packages: {} })).packages).toEqual(NONE);
});

test("packages are refused if they are no names, or if their registry is closed to tenants or to the environment", async () => {
  await expect(create({ packages: { pip: ["a", "--pre"] } })).rejects.toThrow(/400.*pip\[1\].*not a package's name/);
  await expect(create({ packages: { npm: ["a"] } })).rejects.toThrow(/403.*tenantAgents.network/);
  await expect(create({ packages: { pip: ["a"] }, networking: { type: "limited" } })).rejects.toThrow(
    /400.*allow_package_managers/,
  );
});

test("without the sandbox, a turn that needs packages ends in an error", async () => {
  const tools = [{ type: "agent_toolset_20260401" }];
  const agent = await client.beta.agents.create({ name: "Analyst", model: "claude-sonnet-5-6", tools });
  const { id } = await create({ packages: { pip: ["a"] } });
  const session = await openRunner(client, agent.id, { environment_id: id });
  expect((await session.turn()).error).toMatch(/^Packages need the sandbox/);
});
