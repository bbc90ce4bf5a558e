// released-008.backup was written by the release whose last migration is 008, against the scripted model. Never remake it.
import { fileURLToPath } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { scriptedModel } from "../src/testing/index.ts";
import { runProgram } from "./support/command.ts";
import {
  addUser,
  allAsleep,
  cliCommand,
  conversation,
  decide,
  defer,
  eventsAfter,
  faultsIn,
  say,
  spawnServer,
  tempDir,
  toTurn,
} from "./support/index.ts";

const fixture = (name: string) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));

let client;
let model;
let server;
beforeAll(async () => {
  const data = tempDir();
  const env = { TENANTRY_SECRET: "test-secret-0123456789abcdef0123456789" };
  const restored = await runProgram([...cliCommand, "restore", fixture("released-008.backup"), "--data", data], {
    env,
  });
  expect(restored).toMatchObject({ code: 0, out: expect.stringContaining("Restored") });
  model = await scriptedModel(() => "Again.");
  defer(model.close);
  server = await spawnServer({
    config: fixture("released.config.mjs"),
    modelUrl: model.url,
    data,
    env: { SANDBOX: "none" },
  });
  ({ client } = await addUser(server, { tenant: "acme", user: "ann", roles: ["admin"] }));
});

test.each([
  ["plain", ["call: free", "result: did 1", "assistant: Done."]],
  ["resumed", ["call: asks", "result: did 1", "assistant: Done."]],
  [
    "parked",
    ["call: free", "call: asks", "call: free", "result: did 1", "result: did 2", "result: did 3", "assistant: Again."],
  ],
])("a %s session of that release goes on, with no refusal, and is unbroken from then on", async (title, history) => {
  model.requests.length = 0;
  const { id, last_outcome } = (await client.beta.sessions.list()).data.find((session) => session.title === title);
  expect(last_outcome).toBe(title === "parked" ? "waiting_for_person" : "answered");
  const [waiting] = (await client.get("/v1/approvals", { query: { session_id: id } })).data.filter(
    ({ status }) => status === "pending",
  );
  if (waiting) await eventsAfter(client, id, () => decide(client, waiting.id));
  for (const text of ["One", "Two"]) {
    await allAsleep(server);
    expect(toTurn(await say(client, id, text))).toMatchObject({ text: "Again.", stopReason: "end_turn" });
  }

  expect(conversation(model.requests.at(-1)).slice(1)).toEqual([
    ...history,
    ...["user: One", "assistant: Again.", "user: Two"],
  ]);
  // A new session goes without this text.
  expect(JSON.stringify(model.requests.at(-1).body)).toMatch(/billing-header.*You are a Claude agent.*git repository/);
  // Only the first, whose exchanges this model never saw.
  expect(faultsIn(model.requests)).toEqual([expect.stringContaining("it extends no exchange")]);
  expect(await client.get("/v1/audit/verify")).toMatchObject({ ok: true });
});
