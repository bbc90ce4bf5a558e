import { expect, test } from "vitest";
import { openFleet } from "../support/fleet.ts";
import {
  cliProcesses,
  connect,
  conversation,
  faultsIn,
  message,
  obey,
  openRunner,
  toTurn,
  until,
} from "../support/index.ts";

test("a session whose worker is killed in mid-turn goes on at another, with its history and its files", async () => {
  const { client, key, model, workers, gateways, start } = await openFleet({
    fixture: "lifecycles",
    script: obey,
    gateways: 2,
    workers: 1,
  });
  const session = await openRunner(client, "long");
  await session.sh("echo kept > file");
  const other = await start("worker");
  const seen = [];
  const stream = await connect(gateways[1].url, key).beta.sessions.events.stream(session.id, {
    event_deltas: ["agent.message"],
  });

  model.script(({ results }) =>
    results.length < 2
      ? { calls: [{ tool: "bash", input: { command: results.length ? "cat file" : "echo lost > file; sleep 600" } }] }
      : { text: ["It is ", results[1].text] },
  );
  await session.post(message("Go on"));
  await session.nth("agent.tool_use", 2);
  await workers[0].kill("SIGKILL");
  for await (const event of stream) if (seen.push(event) && event.type === "session.status_idle") break;

  expect(toTurn(seen).text).toBe("It is kept");
  expect(seen.flatMap(({ delta }) => delta?.content.text ?? []).join("")).toBe("It is kept");
  expect(conversation(model.requests.at(-1))[0]).toContain("echo kept");
  expect(faultsIn(model.requests)).toEqual([]);
  expect(cliProcesses(other.pid)).toHaveLength(1);
});

test("a worker serves only health, and says that it is not ready while it drains", async () => {
  let answer;
  const { client, key, workers } = await openFleet({
    fixture: "lifecycles",
    workers: 1,
    script: () => new Promise((resolve) => (answer = resolve)),
  });
  const [worker] = workers;
  const status = async (path) => (await fetch(worker.url + path, { headers: { "x-api-key": key } })).status;
  expect([await status("/readyz"), await status("/v1/sessions")]).toEqual([200, 404]);
  await (await openRunner(client, "hybrid")).post(message("Hello"));
  await until(() => answer);
  const exited = worker.kill();
  await until(async () => (await status("/readyz")) === 503);
  answer("Hello.");
  expect(await exited).toBe(0);
});

test("a session of a new agent waits for a worker that has it, and fails clearly once none does", async () => {
  const { client, start, options } = await openFleet({
    fixture: "lifecycles",
    script: obey,
    workers: 0,
    env: { NEW_AGENT: "1" },
  });
  const [, upgraded] = await Promise.all([
    start("worker", { env: { ...options.env, NEW_AGENT: undefined } }),
    start("worker"),
  ]);
  const sessions = await Promise.all([1, 2, 3, 4].map(() => openRunner(client, "newcomer")));
  expect(await Promise.all(sessions.map((session) => session.sh("echo hi")))).toEqual(["hi", "hi", "hi", "hi"]);
  await upgraded.kill();
  expect((await sessions[0].turn()).error).toContain("no longer in the config");
});
