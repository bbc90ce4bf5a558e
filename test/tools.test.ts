import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../src/index.ts";
import { conversation, inProcess, openSession, say, toTurn } from "./support/index.ts";

let runs = 0;
const tools = {
  who: defineTool({ description: "Tells who calls.", input: z.object({}), run: (_, { signal, ...call }) => call }),
  echo: defineTool({
    description: "Repeats a text.",
    input: z.object({ text: z.string(), times: z.number().default(1) }),
    effect: "none",
    run: ({ text, times }) => text.repeat(times),
  }),
  count: defineTool({ description: "Counts its runs.", input: { type: "object" }, run: () => `run ${++runs}` }),
  broken: defineTool({ description: "Throws.", input: z.object({}), run: () => Promise.reject(new Error("no stock")) }),
  slow: defineTool({ description: "Hangs.", input: z.object({}), timeout: "50ms", run: () => new Promise(() => {}) }),
};

let server;
let user;
beforeAll(async () => {
  // With no time to linger, every turn after the first is a resume from the store.
  server = await inProcess({ agents: { agent: { model: "claude-sonnet-5-6", tools, sleepAfter: "0s" } } });
  user = await server.as({ tenant: "acme", user: "ann", roles: ["clerk"], vars: { region: "eu" } });
});

async function run(...calls) {
  server.model.script([{ calls }, "Done.", "Still here."]);
  const session = await user.session("agent");
  const turn = await session.send("Go");
  return { session, turn, results: server.model.requests.at(-1).results };
}

test("a tool is told the caller's tenant, user and session", async () => {
  server.model.script([{ calls: [{ tool: "who", input: {} }] }, "Done."]);
  const { id } = await openSession(user.client, "agent", { metadata: { ticket: "7" } });
  expect(JSON.parse(toTurn(await say(user.client, id, "Go")).calls[0].result)).toEqual({
    id: expect.stringMatching(/^call_/),
    approvedBy: [],
    tenant: { id: "acme", vars: { region: "eu" } },
    user: { id: "ann", roles: ["clerk"] },
    session: { id, metadata: { ticket: "7" } },
  });
});

test("bad input, a throw, a timeout and an unknown tool are each an error result, and the turn goes on", async () => {
  const { turn, results } = await run(
    { tool: "echo", input: { text: 7 } },
    { tool: "broken", input: {} },
    { tool: "slow", input: {} },
    { tool: "Bash", input: { command: "id" } },
  );
  const textOf = (tool) => results.find((result) => result.tool === tool).text;
  expect(results.map(({ isError }) => isError)).toEqual([true, true, true, true]);
  expect(textOf("echo")).toContain("text");
  expect(textOf("broken")).toContain("no stock");
  expect(textOf("slow")).toContain("did not finish");
  expect(textOf("bash")).toContain("No such tool");
  expect(turn.calls.map(({ isError }) => isError)).toEqual([true, true, true, true]);
  expect(turn.text).toBe("Done.");
});

test("a result with NUL, Chinese and emoji is stored and resumed whole", async () => {
  const text = "a\0b 退款 🧾";
  const { session, turn } = await run({ tool: "echo", input: { text } });
  expect(turn.calls[0]).toMatchObject({ input: { text }, result: text });
  await session.send("Again");
  expect(conversation(server.model.requests.at(-1))).toContain(`result: ${text}`);
});

test("long results reach the model inline up to the limit, and are cut with a notice past it", async () => {
  const sizes = [60_000, 100_000, 100_000, 150_000];
  const { session, results } = await run(...sizes.map((times) => ({ tool: "echo", input: { text: "x", times } })));
  const lengths = (list) =>
    list
      .map((text) => /x{100,}/.exec(text)?.[0].length)
      .filter(Boolean)
      .sort((a, b) => a - b);
  const cut = results.find(({ input }) => input.times === 150_000).text;
  expect(cut).toMatch(/cut/i);
  expect(lengths(results.map(({ text }) => text))).toEqual([60_000, lengths([cut])[0], 100_000, 100_000]);
  expect(lengths([cut])[0]).toBeGreaterThan(99_000);

  await session.send("Again");
  expect(lengths(conversation(server.model.requests.at(-1)))).toEqual(lengths(results.map(({ text }) => text)));
});

test("a call that reuses an earlier call's id is not run, and the conversation goes on", async () => {
  const again = { calls: [{ tool: "count", input: {}, id: "toolu_same" }] };
  const { session } = await run(...again.calls);
  server.model.script([again, "Done.", "Still here."]);
  expect(await session.send("Again")).toMatchObject({ text: "Done.", stopReason: "end_turn" });
  expect(await session.send("And?")).toMatchObject({ text: "Still here.", stopReason: "end_turn" });
  expect(runs).toBe(1);
});
