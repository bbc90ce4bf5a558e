import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { cliProcesses, isAlive, obey, openSession, openShop, order, tempDir, toTurn, until } from "./support/index.ts";
import { faultsInThreads } from "./support/threads.ts";

let shop;
beforeAll(async () => {
  shop = await openShop({ fixture: "hands", script: obey });
});

async function open(agent: string) {
  const session = await openSession(shop.client, agent);
  let turns = 0;
  return {
    ...session,
    file: (name: string) => join(shop.server.data, "sessions", session.id, "files", "workspace", name),
    async run(...calls) {
      await session.post(order(...calls));
      await session.nth("session.status_idle", ++turns);
      return toTurn(await session.events()).calls.slice(-calls.length);
    },
  };
}

test("the file tools work in the workspace", async () => {
  const { run } = await open("clerk");
  const calls = await run(
    ["write", { file_path: "notes/发票.txt", content: "total: 5\n" }],
    ["edit", { file_path: "notes/发票.txt", old_string: "5", new_string: "7" }],
    ["read", { file_path: "notes/发票.txt" }],
  );
  expect(calls.map(({ isError }) => isError)).toEqual([false, false, false]);
  expect(calls[2].result).toContain("total: 7");
  const found = await run(["glob", { pattern: "**/*.txt" }], ["grep", { pattern: "total" }]);
  for (const { result } of found) expect(result).toContain("发票.txt");
});

test("the file tools reach nothing outside it, by any path or link", async () => {
  const outside = tempDir();
  writeFileSync(join(outside, "secret"), "CANARY");
  const { run, file } = await open("clerk");
  await run(["write", { file_path: "first", content: "" }]);
  symlinkSync(outside, file("folder"));
  symlinkSync(join(outside, "secret"), file("link"));
  symlinkSync(join(outside, "new"), file("dangling"));

  const calls = await run(
    ["read", { file_path: join(outside, "secret") }],
    ["read", { file_path: "link" }],
    ["read", { file_path: "folder/secret" }],
    ["read", { file_path: "../../../secret" }],
    ["grep", { pattern: "CAN", path: "folder", output_mode: "content" }],
    ["glob", { pattern: `${outside}/*` }],
    ["write", { file_path: "dangling", content: "x" }],
    ["write", { file_path: "folder/new", content: "x" }],
    ["edit", { file_path: "link", old_string: "CAN", new_string: "x" }],
  );
  expect(calls.filter(({ isError }) => !isError)).toEqual([]);
  const searches = await run(["grep", { pattern: "CAN", output_mode: "content" }], ["glob", { pattern: "*/secret" }]);
  expect(searches.map(({ result }) => result).join()).not.toContain("secret");
  expect(JSON.stringify(shop.model.requests)).not.toContain("CANARY");
  expect(existsSync(join(outside, "new"))).toBe(false);
  expect(readFileSync(join(outside, "secret"), "utf8")).toBe("CANARY");
});

test("only the listed built-ins exist", async () => {
  const { run, file } = await open("clerk");
  const [call] = await run(["bash", { command: "touch ran" }]);
  expect(shop.model.requests.at(-1).tools.toSorted()).toEqual(["Edit", "Glob", "Grep", "Read", "Write"]);
  expect(call.isError).toBe(true);
  expect(existsSync(file("ran"))).toBe(false);
});

test("a command's long output can still be read after a wake", async () => {
  const others = cliProcesses(shop.server.pid);
  const { run } = await open("mechanic");
  const [{ result }] = await run(["bash", { command: "seq 100000; echo the end" }]);
  const [path] = /\/\S+tool-results\/\S+/.exec(result);
  await until(() => cliProcesses(shop.server.pid).every((pid) => others.includes(pid)));
  const calls = await run(
    ["read", { file_path: path, offset: 100_000, limit: 5 }],
    ["bash", { command: `tail -1 ${path}` }],
  );
  for (const call of calls) expect(call.result).toContain("the end");
});

test("an interrupt during a command kills it, and nothing more runs", async () => {
  const session = await open("mechanic");
  const before = shop.model.requests.length;
  await session.post(order(["bash", { command: "echo $$ > pid; sleep 600" }], ["bash", { command: "touch next" }]));
  const pid = await until(() => existsSync(session.file("pid")) && Number(readFileSync(session.file("pid"), "utf8")));
  await session.post({ type: "user.interrupt" });
  await session.nth("session.status_idle");
  await until(() => !isAlive(pid));
  expect(existsSync(session.file("next"))).toBe(false);
  expect(shop.model.requests.length).toBe(before + 1);
  expect(toTurn(await session.events()).calls[0].result).toContain("unknown");
});

test("a subagent whose server is killed goes on from its last step, and none of its commands runs again", async () => {
  const delegate = { tool: "Agent", input: { subagent_type: "helper", description: "Help", prompt: "Go" } };
  const steps = ["echo one | tee -a log", "echo $$ > pid; sleep 600"];
  shop.model.script(({ kind, results }) => {
    const command = steps[results.length];
    if (kind === "subagent") return command ? { calls: [{ tool: "bash", input: { command } }] } : "Helped.";
    return results.length > 0 ? "Done." : { calls: [delegate] };
  });
  const session = await open("mechanic");
  await session.post(order());
  const pid = await until(() => existsSync(session.file("pid")) && Number(readFileSync(session.file("pid"), "utf8")));
  await shop.server.kill("SIGKILL");
  await until(() => !isAlive(pid));
  await shop.server.restart();
  await session.nth("session.status_idle");

  expect(readFileSync(session.file("log"), "utf8")).toBe("one\n");
  expect(shop.model.requests.slice(-2).map(({ results }) => results.map(({ text }) => text))).toEqual([
    ["one", expect.stringMatching(/^The outcome of this call is unknown/)],
    [expect.stringContaining("Helped.")],
  ]);
  expect(faultsInThreads(shop.model.requests.slice(-5))).toEqual([]);
  expect(await session.events("session.thread_status_rescheduled")).toHaveLength(1);
});
