import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../src/index.ts";
import { conversation, inProcess, message, openSession, say, toTurn, until } from "./support/index.ts";

let started = [];
const tools = {
  patient: defineTool({
    description: "Runs until it is told to stop.",
    input: z.object({}),
    run: (_, { signal }) => {
      started.push("patient");
      return new Promise((resolve) => signal.addEventListener("abort", () => resolve("stopped halfway")));
    },
  }),
  deaf: defineTool({
    description: "Ignores its signal.",
    input: z.object({}),
    run: () => {
      started.push("deaf");
      return new Promise(() => {});
    },
  }),
  next: defineTool({ description: "Notes that it ran.", input: z.object({}), run: () => started.push("next") }),
};

let server;
let client;
beforeAll(async () => {
  server = await inProcess({ agents: { agent: { model: "claude-sonnet-5-6", tools } } });
  ({ client } = await server.as());
});

async function begin(script) {
  started = [];
  server.model.script(script);
  return openSession(client, "agent");
}
const interrupt = { type: "user.interrupt" };
const call = (tool) => ({ tool, input: {} });

test("a turn's events come in order, with a span around each model request", async () => {
  const { id } = await begin([{ thinking: "Hm.", text: "On it.", calls: [call("next")] }, "Done."]);
  const events = await say(client, id, "Go");
  expect(events.map(({ type }) => type)).toEqual([
    "user.message",
    "session.status_running",
    "span.model_request_start",
    "agent.thinking",
    "agent.message",
    "span.model_request_end",
    "agent.mcp_tool_use",
    "agent.mcp_tool_result",
    "span.model_request_start",
    "agent.message",
    "span.model_request_end",
    "session.usage",
    "session.status_idle",
  ]);
  expect(events[6]).toMatchObject({ mcp_server_name: "app", name: "next", evaluated_permission: "allow" });
  expect(events[7].mcp_tool_use_id).toBe(events[6].id);
  expect(events[5].model_request_start_id).toBe(events[2].id);
});

test("text deltas arrive before the provider has finished, and add up to the message", async () => {
  const chunks = ["你好", " 👋", "x".repeat(9000), "end"];
  const session = await begin([
    { text: chunks, chunkDelayMs: 150 },
    { text: ["First", " never"], chunkDelayMs: 1000 },
  ]);
  const seen = await session.watch({ event_deltas: ["agent.message"] });
  await session.post(message("Go"));
  await until(() => seen.some(({ type }) => type === "session.status_idle"));
  const deltas = seen.filter(({ type }) => type === "event_delta");
  const whole = seen.find(({ type }) => type === "agent.message");
  expect(deltas.map(({ delta }) => delta.content.text).join("")).toBe(chunks.join(""));
  expect(whole.content[0].text).toBe(chunks.join(""));
  expect(new Set(deltas.map(({ event_id }) => event_id))).toEqual(new Set([whole.id]));

  await session.post(message("Again"));
  await until(() => seen.at(-1).delta?.content.text === "First");
  await session.nth("session.status_idle", 2);
});

test("usage over three turns is what the provider counted, not the CLI's running totals added up", async () => {
  const usage = { input_tokens: 100, output_tokens: 7, cache_read_input_tokens: 30, cache_creation_input_tokens: 11 };
  const { id } = await begin(() => ({ text: "Yes.", usage }));
  for (const text of ["One", "Two", "Three"]) await say(client, id, text);
  expect((await client.beta.sessions.retrieve(id)).usage).toMatchObject({
    input_tokens: 300,
    output_tokens: 21,
    cache_read_input_tokens: 90,
    cache_creation: { ephemeral_5m_input_tokens: 33, ephemeral_1h_input_tokens: 0 },
  });
});

test("a message sent during a turn waits for it, then gets a turn of its own", async () => {
  const { promise, resolve } = deferred();
  const session = await begin(async ({ prompt }) => (prompt === "One" ? promise : `Re ${prompt}`));
  await session.post(message("One"));
  await session.nth("span.model_request_start");
  const { data } = await session.post(message("Two"));
  expect(data[0].processed_at).toBeNull();
  resolve("Re One");

  await session.nth("session.status_idle", 2);
  expect(conversation(server.model.requests.at(-1))).toEqual(["user: One", "assistant: Re One", "user: Two"]);
  expect((await session.events("user.message"))[1].processed_at).not.toBeNull();
});

test("an interrupt ends a turn that is waiting on the model, and the session stays usable", async () => {
  const session = await begin([{ text: "Too late.", delayMs: 60_000 }, "Here."]);
  const before = server.model.requests.length;
  await session.post(message("Go"));
  await until(() => server.model.requests.length > before);
  await session.post(interrupt, message("Instead"));

  await session.nth("session.status_idle", 2);
  expect(await session.texts()).toEqual(["Here."]);
  expect(await session.events("session.error")).toEqual([]);
});

test("after an interrupt nothing more runs, and the model later learns what the running tool really returned", async () => {
  const session = await begin([{ calls: [call("patient"), call("next")] }, "Understood."]);
  const before = server.model.requests.length;
  await session.post(message("Go"));
  await until(() => started.length > 0);
  await session.post(interrupt);
  expect((await session.nth("session.status_idle")).stop_reason.type).toBe("end_turn");
  expect(server.model.requests.length).toBe(before + 1);
  expect((await client.beta.sessions.retrieve(session.id)).last_outcome).toBe("interrupted");

  await say(client, session.id, "What happened?");
  expect((await client.beta.sessions.retrieve(session.id)).last_outcome).toBe("answered");
  expect(started).toEqual(["patient"]);
  expect(conversation(server.model.requests.at(-1))).toContain("result: stopped halfway");
  expect(toTurn(await session.events()).calls).toMatchObject([{ result: "stopped halfway" }, { isError: true }]);
});

test("a tool that ignores an interrupt is reported as of unknown outcome", async () => {
  const session = await begin([{ calls: [call("deaf"), call("next")] }, "Understood."]);
  await session.post(message("Go"));
  await until(() => started.length > 0);
  await session.post(interrupt);
  await session.nth("session.status_idle");

  await say(client, session.id, "What happened?");
  expect(started).toEqual(["deaf"]);
  expect(conversation(server.model.requests.at(-1))).toEqual([
    "user: Go",
    "call: deaf",
    "call: next",
    expect.stringContaining("outcome of this call is unknown"),
    expect.stringContaining("did not run"),
    "user: What happened?",
  ]);
});

test("a message interrupted before it starts is kept in the history but not answered", async () => {
  const session = await begin(["Only this."]);
  await session.post(message("Never mind"), interrupt, message("Go"));
  await session.nth("session.status_idle", 2);
  expect(await session.texts()).toEqual(["Only this."]);
  expect(conversation(server.model.requests.at(-1))).toEqual(["user: Never mind", "user: Go"]);
});

test("an interrupt of an idle session does not stop its next turn", async () => {
  const session = await begin(["Here."]);
  await session.post(interrupt);
  expect(toTurn(await say(client, session.id, "Go")).text).toBe("Here.");
});

function deferred() {
  let resolve;
  const promise = new Promise((done) => {
    resolve = done;
  });
  return { promise, resolve };
}
