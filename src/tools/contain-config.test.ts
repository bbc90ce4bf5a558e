import { EventEmitter } from "node:events";
import { createReadStream, stat } from "node:fs";
import { expect, test } from "vitest";
import { z } from "zod";
import { defer } from "../../test/support/cleanup.ts";
import { until } from "../../test/support/until.ts";
import { checkConfig } from "../config/check.ts";
import { configTool } from "./config-tool.ts";
import { containConfig } from "./contain-config.ts";
import { runTool } from "./run-tool.ts";

const EVENTS = ["unhandledRejection", "uncaughtException"] as const;
const fail = () => {
  throw new Error("Stray");
};
const leak = () => void Promise.reject(new Error("Stray"));
const refund = (run) => ({ description: "Refunds.", input: z.object({}), run });
const checked = (agent, more = {}) => checkConfig({ agents: { desk: { model: "m", ...agent } }, ...more });

/** Takes the test runner's place as the program that embeds Tenantry. */
function embed(agent, more = {}) {
  const [reported, heard] = [[], []];
  for (const event of EVENTS) {
    const runners = process.listeners(event);
    process.removeAllListeners(event).on(event, (error) => heard.push(`${event}: ${error.message}`));
    defer(() => {
      process.removeAllListeners(event);
      for (const listener of runners) process.on(event, listener);
    });
  }
  const config = containConfig(checked(agent, more), (source, { message }) => reported.push({ source, message }));
  const call = (signal = new AbortController().signal) =>
    runTool(configTool("refund", config.agents.desk.tools.refund), {}, { signal });
  return { config, reported, heard, call, anyError: () => until(() => reported.length + heard.length) };
}

test.each([
  ["a rejected promise", leak, "Stray"],
  ["a rejection with no Error", () => void Promise.reject({ code: 402 }), "402"],
  ["a promise that is rejected later", () => void new Promise((_, no) => setTimeout(no, 5, "Stray")), "Stray"],
  ["a throw in a timer", () => void setTimeout(fail, 5), "Stray"],
  ["a throw on the next tick", () => process.nextTick(fail), "Stray"],
  ["a throw in a callback", () => stat(".", fail), "Stray"],
  ["an unheard 'error' event", () => void setImmediate(() => new EventEmitter().emit("error", "Stray")), "Stray"],
  ["a stream that fails", () => void createReadStream("no such file"), "ENOENT"],
  // biome-ignore lint/suspicious/noThenProperty: query builders are made like this.
  ["a rejection in a lazy query", () => ({ then: (done) => done(leak()) }), "Stray"],
])("a tool that leaves %s is reported by name, and its call succeeds", async (_, run, text) => {
  const { call, reported, heard, anyError } = embed({ tools: { refund: refund(run) } });
  expect(await call()).toMatchObject({ isError: false });
  await anyError();
  expect(heard).toEqual([]);
  expect(reported).toEqual([{ source: "agents.desk.tools.refund.run", message: expect.stringContaining(text) }]);
});

test("a throw in a tool's listener for an interrupt is the tool's", async () => {
  const started = new EventEmitter();
  const run = (_, { signal }) =>
    new Promise((resolve) => {
      signal.addEventListener("abort", fail);
      signal.addEventListener("abort", () => resolve("Stopped."));
      started.emit("started");
    });
  const { call, reported, anyError } = embed({ tools: { refund: refund(run) } });
  const interrupt = new AbortController();
  const [running, result] = [EventEmitter.once(started, "started"), call(interrupt.signal)];
  await running;
  interrupt.abort();
  expect(await result).toMatchObject({ content: [{ text: "Stopped." }] });
  await anyError();
  expect(reported).toMatchObject([{ source: "agents.desk.tools.refund.run" }]);
});

test("rules, conditions and schemas are reported by their place in the config", async () => {
  const when = () => leak() ?? true;
  const input = z.object({}).refine(when);
  const { config, reported, heard } = embed(
    {
      tools: {
        refund: { ...refund(() => {}), input, approval: { when }, allowances: [{ sum: when, per: when, max: when }] },
      },
      builtins: { bash: { when } },
      mcp: { crm: { url: "https://crm.example/mcp", tools: { merge: { when } } } },
      output: input,
    },
    { rules: [leak] },
  );
  const { tools, builtins, mcp, output } = config.agents.desk;
  const {
    approval,
    allowances: [{ sum, per, max }],
    input: schema,
  } = tools.refund;
  const conditions = [approval, builtins.bash, mcp.crm.tools.get("merge")].map(([{ when }]) => when);
  for (const check of [config.rules[0].check, ...conditions, schema.parse, output.parse, sum, per, max])
    await check({});
  await until(() => reported.length + heard.length >= 9);
  expect(reported.map(({ source }) => source)).toEqual([
    "rules[0]",
    "agents.desk.tools.refund.approval.when",
    "agents.desk.builtins.bash.when",
    "agents.desk.mcp.crm.tools.merge.when",
    "agents.desk.tools.refund.input",
    "agents.desk.output",
    ...["sum", "per", "max"].map((key) => `agents.desk.tools.refund.allowances[0].${key}`),
  ]);
});

test("an error that is not the config's takes its usual course, even straight after a tool's", async () => {
  const { call, reported, heard, anyError } = embed({ tools: { refund: refund(() => void setTimeout(fail)) } });
  await call();
  setTimeout(fail);
  leak();
  await anyError();
  await until(() => reported.length + heard.length >= 3);
  expect(heard).toEqual(["unhandledRejection: Stray", "uncaughtException: Stray"]);
  // When nothing has heard these events, Node ends the process.
  for (const event of EVENTS) expect(process.removeAllListeners(event).emit(event, new Error("Bug"))).toBe(false);
});

test("a tool keeps the fingerprint that stored approvals hold", () => {
  const config = checked({ tools: { refund: refund(leak) } });
  const fingerprintIn = ({ agents }) => configTool("refund", agents.desk.tools.refund).fingerprint;
  expect(fingerprintIn(containConfig(config, fail))).toBe(fingerprintIn(config));
});
