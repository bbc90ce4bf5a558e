import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { defineConfig, defineTool } from "../src/index.ts";
import { assertCalls } from "../src/testing/index.ts";
import { inProcess } from "./support/in-process.ts";
import { defer, query, until } from "./support/index.ts";

const RealDate = Date;
const warned = vi.fn();
let finishSlow: (result: string) => void;
const tool = (more) => defineTool({ description: "A tool.", input: z.object({}), run: () => "ran", ...more });
const terms = { by: "manager", escalate: { after: "4h", to: "director" }, expires: "3d" };
const config = defineConfig({
  retention: "90d",
  agents: {
    desk: {
      model: "claude-sonnet-5-6",
      tools: {
        pay: tool({ approval: terms }),
        later: tool({ approval: { ...terms, wait: "background" } }),
        daily: tool({ allowances: [{ per: "user", within: "24h", max: 1, over: "deny" }] }),
        hourly: tool({}),
        today: tool({ run: () => new Date().toISOString().slice(0, 10) }),
        slow: tool({ run: () => new Promise((resolve) => (finishSlow = resolve)) }),
      },
    },
  },
  rules: [
    async ({ tool, history }) =>
      tool === "hourly" && (await history({ tool, within: "1h", outcome: "succeeded" })).length > 0
        ? { deny: "Once an hour." }
        : undefined,
  ],
});

describe("one server", () => {
  let server, alice, session;
  beforeAll(async () => {
    process.on("warning", warned);
    defer(() => void process.off("warning", warned));
    server = await inProcess(config);
    server.model.script(({ prompt, results }) =>
      results.length === 0 && /^\w+$/.test(prompt) ? { calls: [{ tool: prompt, input: {} }] } : "Done.",
    );
    await server.clock.set("2020-01-10");
    alice = await server.as({ user: "alice", roles: ["admin"] });
    session = await alice.session("desk");
  });
  const resultOf = async (tool: string) => (await session.send(tool)).calls[0].result;

  test("a tool and the database both read the date that was set", async () => {
    expect(await resultOf("today")).toBe("2020-01-10");
    expect((await alice.client.beta.sessions.retrieve(session.id)).created_at).toMatch(/^2020-01-10T00:0/);
  });

  test("an approval escalates when its time comes, and not before", async () => {
    const director = await server.as({ user: "dora", roles: ["director"] });
    await session.send("pay");
    await server.clock.advance("230m");
    await expect(session.decide({ result: "allow" }, director)).rejects.toMatchObject({ status: 403 });
    await server.clock.advance("10m");
    assertCalls(await session.decide({ result: "allow" }, director), [{ tool: "pay", result: "ran" }]);
  });

  test.each(["pay", "later"])("the approval of %s expires, and wait() gives the turn that follows", async (tool) => {
    await session.send(tool);
    const id = await session.approvalId();
    await server.clock.advance("3d");
    expect(await query(server.databaseUrl, `select status from approvals where id = '${id}'`)).toEqual([
      { status: "expired" },
    ]);
    const turn = await session.wait();
    assertCalls(turn, [{ tool, verdict: "ask", asked: ["manager"], outcome: "denied", result: /expired/ }]);
    expect(turn).toMatchObject({ text: "Done.", stopReason: "end_turn" });
  });

  test.each([
    ["daily", "23h", "1h"],
    ["hourly", "50m", "10m"],
  ])("the window of %s is still shut after %s, and opens %s later", async (tool, most, rest) => {
    expect(await resultOf(tool)).toBe("ran");
    await server.clock.advance(most);
    expect(await resultOf(tool)).not.toBe("ran");
    await server.clock.advance(rest);
    expect(await resultOf(tool)).toBe("ran");
  });

  test("a turn that is running keeps its job and its process, and is charged no time", async () => {
    const turn = session.send("slow");
    await until(() => finishSlow);
    await server.clock.advance("30d");
    const lapsed = `select from tenantry_jobs.job where state = 'active' and heartbeat_on < now() - interval '1 hour'
      union all select from workers where seen_at < now() - interval '1 hour'`;
    expect(await query(server.databaseUrl, lapsed)).toEqual([]);
    finishSlow("at last");
    expect(await turn).toMatchObject({ stopReason: "end_turn", calls: [{ result: "at last" }] });
    expect((await alice.client.beta.sessions.retrieve(session.id)).stats.active_seconds).toBeLessThan(3600);
  });

  test("a turn that waits for the month's budget goes on in the next month", async () => {
    const operator = alice.client.withOptions({ apiKey: server.operatorKey });
    await operator.post("/v1/tenants/test", { body: { limits: { usd_per_month: 0.000001 } } });
    expect((await session.send("Go on.")).stopReason).toBe("budget_reached");
    await server.clock.set("2020-03-01T00:00:00Z");
    expect(await session.wait()).toMatchObject({ text: "Done.", stopReason: "end_turn" });
    await operator.post("/v1/tenants/test", { body: { limits: {} } });
  });

  test("retention deletes an old session, and a schedule starts a new one", async () => {
    await alice.client.beta.deployments.create({
      name: "Yearly",
      agent: "desk",
      environment_id: "default",
      initial_events: [{ type: "user.message", content: [{ type: "text", text: "today" }] }],
      schedule: { type: "cron", expression: "0 9 1 7 *", timezone: "UTC" },
    });
    await server.clock.set(new Date("2020-07-01T09:00Z"));
    const { data } = await alice.client.beta.sessions.list();
    expect(data).toMatchObject([{ deployment_id: expect.any(String) }]);
    expect((await alice.open(data[0].id).wait()).calls[0].result).toBe("2020-07-01");
  });

  test("what cannot work is refused, and moves nothing", async () => {
    await expect(server.clock.advance("1M")).rejects.toThrow('"1M" is not a duration');
    await expect(server.clock.advance("99999d")).rejects.toThrow("Keep to the years");
    await expect(server.clock.set("2021-02-30")).rejects.toThrow("is not a time");
    await expect(server.clock.set("2020-01-01")).rejects.toThrow("cannot go back once there has been a session");
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    await expect(server.clock.advance("1h")).rejects.toThrow("fake timers");
    vi.useRealTimers();
    expect(new Date().toISOString()).toMatch(/^2020-07-01T09/);
  });

  test("beside a second server the clock stands, and the real time is back when both have closed", async () => {
    const second = await inProcess(config);
    for (const { clock } of [server, second]) await expect(clock.advance("1h")).rejects.toThrow("Another test server");
    await server.close();
    await expect(server.clock.advance("1h")).rejects.toThrow("closed");
    expect(new Date().getUTCFullYear()).toBe(2020);
    await second.close();
    expect(Date).toBe(RealDate);
    expect(new Date().getUTCFullYear()).toBeGreaterThan(2020);
    expect(warned.mock.calls.flat().map(({ name }) => name)).not.toContain("TimeoutOverflowWarning");
  });
});
