import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { z } from "zod";
import { defineConfig, defineTool, slack } from "../src/index.ts";
import { type TestServer, testServer } from "../src/testing/index.ts";

const whoami = defineTool({
  description: "Names the caller.",
  input: z.object({}),
  run: (_, { tenant, user }) => ({ tenant, user }),
});
const config = defineConfig({
  agents: { desk: { model: "claude-sonnet-5-6", tools: { whoami } } },
  // No tool here needs an approval, so this would stay silent in any case.
  notify: [slack({ token: "xoxb-real", signingSecret: "real", to: "C1", approver: () => undefined })],
  publicUrl: "https://agents.example",
});

let server: TestServer;
beforeAll(async () => {
  // The server would refuse to start if it read this.
  vi.stubEnv("TENANTRY_DATABASE_URL", "not a URL");
  server = await testServer(config, { script: [] });
});
afterAll(() => server.close());

test("tools see the identity given to as(), with the tenant's latest variables", async () => {
  server.model.script(({ results }) => results[0]?.text ?? { calls: [{ tool: "whoami", input: {} }] });
  await server.as({ tenant: "acme", vars: { plan: "free" } });
  const mia = await server.as({ tenant: "acme", user: "mia", roles: ["manager"], vars: { plan: "gold" } });
  const turn = await (await mia.session("desk")).send("Who am I?");
  expect(JSON.parse(turn.text)).toEqual({
    tenant: { id: "acme", vars: { plan: "gold" } },
    user: { id: "mia", roles: ["manager"] },
  });
});

test("a script that runs out shows as the turn's error", async () => {
  server.model.script([]);
  const turn = await (await (await server.as()).session("desk")).send("Hello");
  expect(turn).toMatchObject({ text: "", error: expect.stringContaining("The script ran out") });
});

test("a Slack that is not on loopback is left out, so that a test tells no real approver", async () => {
  const answer = await fetch(`${server.url}/v1/slack/actions`, {
    method: "POST",
    headers: { "x-api-key": server.operatorKey },
  });
  expect(answer.status).toBe(404);
});
