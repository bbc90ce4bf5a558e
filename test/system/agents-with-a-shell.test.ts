import { beforeAll, beforeEach, expect, test } from "vitest";
import { inProcess, loopbackServer, obey, openRunner, order, say, toTurn } from "../support/index.ts";
import { delegate } from "../support/roster.ts";

const model = "claude-sonnet-5-6";
const toolset = { type: "agent_toolset_20260401" };
const ask = { type: "always_ask" };

let server;
let admin;
let beta;
beforeAll(async () => {
  server = await inProcess({
    agents: {},
    rules: [({ server, input }) => (input.command === "reboot" ? { deny: `No, ${server}.` } : undefined)],
    privateHosts: ["127.0.0.1"],
  });
  admin = await server.as({ user: "root", roles: ["admin"] });
  ({ beta } = admin.client);
});
beforeEach(() => server.model.script(obey));

const create = (more) => beta.agents.create({ name: "Helper", model, ...more });

test("the Managed Agents quickstart runs: an agent, an environment, and a task that writes and runs a file", async () => {
  server.model.script([
    {
      calls: [
        {
          tool: "write",
          input: {
            file_path: "/workspace/fib.py",
            content: "a, b = 0, 1\nfor _ in range(20): print(a); a, b = b, a + b",
          },
        },
      ],
    },
    { calls: [{ tool: "bash", input: { command: "python3 fib.py > fibonacci.txt; tail -1 fibonacci.txt" } }] },
    "The last is 4181.",
  ]);
  const agent = await beta.agents.create({
    name: "Coding Assistant",
    model: "claude-opus-5",
    system: "You write code.",
    tools: [toolset],
  });
  const environment = await beta.environments.create({
    name: "quickstart-env",
    config: { type: "cloud", networking: { type: "unrestricted" } },
  });
  const session = await beta.sessions.create({
    agent: agent.id,
    environment_id: environment.id,
    title: "Quickstart session",
  });
  const turn = toTurn(await say(admin.client, session.id, "Write the first 20 Fibonacci numbers to a file."));
  expect(turn).toMatchObject({
    text: "The last is 4181.",
    calls: [
      { tool: "write", isError: false },
      { tool: "bash", result: "4181" },
    ],
  });
});

test("a prompt can have the agent work in /mnt/user, which is stored with the session", async () => {
  const session = await openRunner(admin.client, (await create({ tools: [toolset] })).id);
  await session.run(["write", { file_path: "/mnt/user/calc.py", content: "fixed" }]);
  const fork = await admin.client.post(`/v1/sessions/${session.id}/fork`, { body: {} });
  const read = order(["bash", { command: "cat /mnt/user/calc.py" }]).content[0].text;
  expect(toTurn(await say(admin.client, fork.id, read)).calls).toMatchObject([{ result: "fixed" }]);
});

test("a member's call names its thread on the session's stream, even if it waits for nobody", async () => {
  const member = await create({ tools: [toolset] });
  const { id } = await create({ multiagent: { type: "coordinator", agents: [member.id] } });
  const { events } = await (await openRunner(admin.client, id)).turn(delegate("Helper", ["glob", { pattern: "*" }]));
  const thread = events.find(({ type }) => type === "session.thread_created").session_thread_id;
  const calls = events.filter(({ type }) => type === "agent.tool_use");
  expect(calls.map(({ name, session_thread_id }) => [name, session_thread_id])).toEqual([
    ["agent", undefined],
    ["glob", thread],
  ]);
});

test("permission policies and the operator's rules bind a tenant's agent", async () => {
  const { id } = await create({
    tools: [
      {
        ...toolset,
        configs: [
          { name: "bash", permission_policy: ask },
          { name: "web_search", enabled: false },
        ],
      },
    ],
  });
  const session = await openRunner(admin.client, id);
  expect(await session.sh("reboot")).toContain("No, builtin.");
  expect(server.model.requests.at(-1).tools).not.toContain("WebSearch");
  expect((await session.turn(["bash", { command: "true" }])).stopReason).toBe("requires_action");
});

test("an environment's hosts are its sessions' network, within the operator's bound", async () => {
  const [open, other] = [
    await loopbackServer((_, response) => response.end("open")),
    await loopbackServer((_, response) => response.end("other")),
  ];
  const { id } = await create({ tools: [toolset] });
  const environment = await beta.environments.create({
    name: "e",
    config: { type: "cloud", networking: { type: "limited", allowed_hosts: [`127.0.0.1:${open.port}`] } },
  });
  const fetchBoth = `curl -s ${open.url} ${other.url}; echo .`;
  expect(await (await openRunner(admin.client, id, { environment_id: environment.id })).sh(fetchBoth)).toMatch(
    /^open.*not in this agent's network/,
  );
  expect(await (await openRunner(admin.client, id)).sh(fetchBoth)).toBe(".");

  expect(await beta.environments.update(environment.id, { name: "renamed" })).toMatchObject({
    name: "renamed",
    config: environment.config,
  });
  expect((await beta.environments.list()).data[0].id).toBe("default");
  await beta.environments.delete(environment.id);
  await expect(openRunner(admin.client, id, { environment_id: environment.id })).rejects.toMatchObject({ status: 404 });
});
