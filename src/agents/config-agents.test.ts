import { expect, test } from "vitest";
import { checkConfig } from "../config/check.ts";
import { configAgents } from "./config-agents.ts";

test("each config agent is found by its id, with its own tools", () => {
  const find = { description: "Find.", input: { type: "object" }, timeout: "5s", run: () => "" };
  const support = { model: "large", description: "Helps.", system: "Be kind.", tools: { find }, sleepAfter: "5m" };
  const agents = configAgents(checkConfig({ agents: { support, bare: { model: "small" } } }));

  expect([...agents.keys()]).toEqual(["support", "bare"]);
  expect(agents.get("support")).toMatchObject({
    description: "Helps.",
    system: "Be kind.",
    sleepAfterMs: 300_000,
    tools: [{ server: "app", name: "find", effect: "once", timeoutMs: 5000 }],
  });
  expect(agents.get("bare")).toMatchObject({
    id: "bare",
    version: 1,
    description: null,
    model: "small",
    system: null,
    tools: [],
    builtins: {},
    permissions: { allow: [], ask: [], deny: [] },
    subagents: {},
    sleepAfterMs: 60_000,
  });
});
