import { beforeAll, expect, test } from "vitest";
import {
  asleep,
  cliProcesses,
  faultsIn,
  inProcess,
  message,
  metric,
  openSession,
  openShop,
  query,
  toTurn,
} from "../support/index.ts";

let shop;
beforeAll(async () => {
  shop = await openShop();
});

const slowDown = (seconds) => ({ error: { status: 429, headers: { "retry-after": String(seconds) } } });
const refund = { calls: [{ tool: "refund", input: { order: "A1" } }] };

async function begin(...script) {
  shop.model.requests.length = 0;
  shop.model.script(script);
  const session = await openSession(shop.client, "support");
  await session.post(message("Hi"));
  const sql = (statement) => query(shop.options.databaseUrl, `${statement} where id = '${session.id}'`);
  return {
    ...session,
    sql,
    async waits(n = 1) {
      await session.nth("session.status_rescheduled", n);
      await asleep(shop.options.databaseUrl, session.id);
    },
    timeIsUp: () => sql("update tenantry.sessions set retry_at = now()"),
  };
}

test.each([
  ["the first request", []],
  ["the request after a call", [refund]],
])(
  "at a long retry-after on %s, a turn says so, waits with no process, and goes on after a kill",
  async (_, before) => {
    const ran = shop.effects().length;
    const session = await begin(...before, slowDown(90), "Through.", "And that.");
    await session.waits();
    const [{ error }] = await session.events("session.error");
    expect(error).toMatchObject({ type: "model_rate_limited_error", retry_status: { type: "retrying" } });
    expect(error.message).toContain("a wait of 90 seconds");
    expect(cliProcesses(shop.server.pid)).toEqual([]);
    expect(
      await session.sql(
        "select status, slot, retry_at - created_at between '90s' and '150s' as due from tenantry.sessions",
      ),
    ).toEqual([{ status: "rescheduling", slot: false, due: true }]);

    await session.post(message("Any news?"));
    await shop.server.kill("SIGKILL");
    await shop.server.restart();
    expect(shop.model.requests).toHaveLength(before.length + 1);
    await session.timeIsUp();
    await session.nth("session.status_idle", 2);
    expect(await session.texts()).toEqual(["Through.", "And that."]);
    expect(shop.effects()).toHaveLength(ran + before.length);
    expect(faultsIn(shop.model.requests)).toEqual([]);
    await shop.client.beta.sessions.archive(session.id);
  },
);

test("an interrupt ends the wait, and the next message is answered at once", async () => {
  const session = await begin(refund, slowDown(90), "Here.");
  await session.waits();
  await session.post({ type: "user.interrupt" }, message("Hello?"));
  await session.nth("session.status_idle", 2);
  expect(await session.texts()).toEqual(["Here."]);
  expect(faultsIn(shop.model.requests)).toEqual([]);
});

test("a wait of over an hour ends the turn, saying how long it is", async () => {
  const session = await begin(slowDown(7200));
  await session.nth("session.status_idle");
  expect(toTurn(await session.events())).toMatchObject({
    stopReason: "retries_exhausted",
    error: expect.stringContaining("a wait of 7200 seconds, and a turn waits an hour at most"),
  });
  expect(shop.model.requests).toHaveLength(1);
});

test("a provider that only ever asks for waits ends the turn after six", async () => {
  const session = await begin(...Array(7).fill(slowDown(90)));
  for (let n = 1; n <= 6; n++) {
    await session.waits(n);
    await session.timeIsUp();
  }
  await session.nth("session.status_idle");
  expect(toTurn(await session.events()).error).toContain("after 6 such waits in a row");
});

test.each([
  ["a minute", { sleepAfter: "0s" }, 60],
  ["90 seconds, if it is long-running,", { lifecycle: "long-running" }, 90],
])("through a wait of %s a session keeps its shell", async (_, settings, seconds) => {
  const agent = { model: "claude-sonnet-5-6", builtins: { bash: "allow" }, ...settings };
  const server = await inProcess({ agents: { agent } }, { TENANTRY_SPARES: "0" });
  server.model.script([{ calls: [{ tool: "bash", input: { command: "true" } }] }, slowDown(seconds)]);
  const session = await openSession((await server.as()).client, "agent");
  await session.post(message("Hi"));
  expect((await session.nth("session.error")).error.message).toContain(`a wait of ${seconds} seconds`);
  expect(await metric(server, "sessions_live")).toBe(1);
  await session.post({ type: "user.interrupt" });
  await session.nth("session.status_idle");
  expect(await session.events("session.status_rescheduled")).toEqual([]);
});
