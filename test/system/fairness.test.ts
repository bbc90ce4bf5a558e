import { expect, test } from "vitest";
import {
  addUser,
  connect,
  decide,
  inProcess,
  message,
  obey,
  openSession,
  order,
  say,
  until,
} from "../support/index.ts";

const ask = { description: "Asks.", input: { type: "object" }, approval: {}, run: () => "ok" };
const config = { agents: { agent: { model: "claude-sonnet-5-6", tools: { ask } } } };

/** Two servers on one database, whose models answer only when the test lets them. */
async function twoHosts(limits) {
  const first = await inProcess(config);
  const second = await inProcess(config, { TENANTRY_DATABASE_URL: first.databaseUrl });
  const { key } = await addUser(first, { tenant: "acme" });
  const set = (body) => connect(first.url, first.operatorKey).post("/v1/tenants/acme", { body: { limits: body } });
  await set(limits);
  const held = [];
  for (const { model } of [first, second]) model.script(holding(held));
  return { first, set, held, clients: [first, second].map(({ url }) => connect(url, key)) };
}

const holding = (held) => (request) =>
  request.prompt.startsWith("hold")
    ? new Promise((answer) => held.push({ prompt: request.prompt, answer }))
    : obey(request);

async function start(client, event) {
  const session = await openSession(client, "agent");
  await session.post(event);
  return session;
}

test("requests_per_minute is counted across hosts, with retry-after, and spares other tenants", async () => {
  const { first, clients } = await twoHosts({ requests_per_minute: 5 });
  const answers = await Promise.all(
    Array.from({ length: 12 }, (_, n) =>
      clients[n % 2].beta.sessions.list().then(
        () => undefined,
        (error) => error,
      ),
    ),
  );
  const refused = answers.filter(Boolean);
  expect(refused.map(({ status }) => status)).toEqual(Array(7).fill(429));
  expect(Number(refused[0].headers.get("retry-after"))).toBeGreaterThan(0);
  expect((await (await first.as({ tenant: "globex" })).client.beta.sessions.list()).data).toEqual([]);
});

test("concurrent_turns holds across hosts; the rest wait in line, and another tenant does not", async () => {
  const { first, clients, held, set } = await twoHosts({ concurrent_turns: 2 });
  const sessions = await Promise.all([0, 1, 2, 3, 4, 5].map((n) => start(clients[n % 2], message(`hold ${n}`))));
  const other = (await first.as({ tenant: "globex" })).client;
  const settle = async (count) => {
    await until(() => held.length >= count);
    await say(other, (await openSession(other, "agent")).id, "Hello");
    expect(held).toHaveLength(count);
  };
  await settle(2);
  held[0].answer("Done.");
  await settle(3);

  const waiting = sessions.find((_, n) => !held.some(({ prompt }) => prompt === `hold ${n}`));
  await waiting.post({ type: "user.interrupt" });
  await waiting.nth("session.status_idle");
  await set({});
  await settle(5);
  for (const { answer } of held) answer("Done.");
  await Promise.all(sessions.map((session) => session.nth("session.status_idle")));
});

test("a turn that waits on a person gives up its slot, and needs one to go on", async () => {
  const {
    clients: [client],
    held,
  } = await twoHosts({ concurrent_turns: 1 });
  const asking = await start(client, order(["ask", {}]));
  const [id] = await asking.waiting();
  await start(client, message("hold"));
  await until(() => held[0]);
  await decide(client, id);
  const last = await start(client, message("Hello"));
  held[0].answer("Done.");
  await asking.nth("session.status_idle", 2);
  await last.nth("session.status_idle");
  expect(await asking.texts()).toEqual(["Done."]);
});

test("one tenant's backlog on a full worker does not hold up another's first message", async () => {
  const server = await inProcess(config, { TENANTRY_CAPACITY: "3" });
  const held = [];
  server.model.script(holding(held));
  const [busy, quiet] = [(await server.as({ tenant: "busy" })).client, (await server.as({ tenant: "quiet" })).client];
  for (let n = 0; n < 30; n++) await start(busy, message("hold"));
  await until(() => held.length === 3);
  expect((await say(quiet, (await openSession(quiet, "agent")).id, "Hello")).at(-1).stop_reason.type).toBe("end_turn");
  expect(held).toHaveLength(3);
  server.model.script(obey);
  for (const { answer } of held) answer("Done.");
});
