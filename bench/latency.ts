import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { streamOf } from "../dist/egress/step-stream.js";
import { until } from "../test/support/until.ts";
import { compare, interleaved, judge, median, ROUNDS, show, timed } from "./report.ts";
import { later, startModel } from "./rig.ts";
import { startBare } from "./systems/bare.ts";
import { startPeer } from "./systems/peer.ts";
import { startTenantry } from "./systems/tenantry.ts";

const each = (systems, sampler) =>
  Object.fromEntries(Object.entries(systems).map(([name, system]) => [name, () => sampler(system)]));

/** Lets what the last sample left running finish, so that no system pays for another's work. */
export const settled = (ms, work) => sleep(ms).then(() => timed(work));

async function startAll() {
  const model = await startModel();
  return {
    model,
    systems: { tenantry: await startTenantry(model), bare: startBare(model), peer: await startPeer(model) },
  };
}

async function firstTurn(system, opened) {
  const session = await system.open();
  opened.push(session);
  await session.say("Hello");
}

export async function turns() {
  const { model, systems } = await startAll();
  const first = await interleaved(
    each(systems, async (system) => {
      const opened = [];
      return settled(1000, () => firstTurn(system, opened)).finally(() => opened[0]?.close());
    }),
  );
  compare("Create a session and finish its first turn", first, { bare: 0.6, peer: 0.2 });

  const sessions = {};
  for (const [name, system] of Object.entries(systems)) sessions[name] = await system.open();
  const say = (text) => each(sessions, (session) => settled(100, () => session.say(text)));
  await interleaved(say("Warm up"), 10);
  compare("Follow-up turn", await interleaved(say("Again"), 2 * ROUNDS), { bare: 1.8 });
  compare("Turn with one approved shell call", await interleaved(say("sh touch file"), 2 * ROUNDS), { peer: 1.2 });

  const prefixes = [];
  for (const _ of [1, 2]) {
    await firstTurn(systems.tenantry, []);
    const { tools, system } = model.requests.at(-1).body;
    prefixes.push(JSON.stringify([tools, system]));
  }
  console.log(
    `Request prefix: ${Buffer.byteLength(prefixes[0])} bytes, ${prefixes[0] === prefixes[1] ? "identical" : "DIFFERENT"} across sessions`,
  );
}

export async function burst() {
  const { systems } = await startAll();
  const samples = await interleaved(
    each(systems, async (system) => {
      await sleep(1500);
      const opened = [];
      const times = await Promise.all(Array.from({ length: 10 }, () => timed(() => firstTurn(system, opened))));
      await Promise.all(opened.map((session) => session.close()));
      return times;
    }),
    3,
  );
  show(
    "Ten new sessions at once, more than there are spares",
    Object.fromEntries(Object.entries(samples).map(([name, rounds]) => [name, rounds.flat()])),
  );
}

/** The same conversation on both systems, until Tenantry has stored this many entries of it. */
export async function withHistory(tenantry, bare, entries, agent) {
  const pair = { tenantry: await tenantry.open(agent), bare: bare.open() };
  const count = `select count(*)::int from transcript_entries join transcripts t on t.id = transcript_id where session_id = '${pair.tenantry.id}'`;
  for (let stored = 0; stored < entries; [{ count: stored }] = await tenantry.sql(count))
    await Promise.all(Object.values(pair).map((session) => session.say(entries - stored > 50 ? "grow" : "Hello")));
  return pair;
}

/** Gives a sampler that wakes a copy of a session, whose stream was opened `aheadMs` before its message. */
export function waker(tenantry, id, aheadMs = 0) {
  return async () => {
    const fork = await tenantry.client.post(`/v1/sessions/${id}/fork`);
    await sleep(500);
    let session;
    const open = async () => {
      session ??= await tenantry.follow(fork.id);
    };
    if (aheadMs) await open();
    return settled(aheadMs, () => open().then(() => session.say("Hello"))).finally(() => session.close());
  };
}

export async function waking() {
  const model = await startModel();
  const [tenantry, bare] = [await startTenantry(model), startBare(model)];
  const pair = await withHistory(tenantry, bare, 200, "sleepy");
  await pair.bare.close();
  const { ahead, ...samples } = await interleaved({
    tenantry: waker(tenantry, pair.tenantry.id),
    ahead: waker(tenantry, pair.tenantry.id, 1000),
    async bare() {
      let session;
      const resume = () => {
        session = bare.open(pair.bare.id);
        return session.say("Hello");
      };
      return settled(500, resume).finally(() => session.close());
    },
  });
  compare("Wake a session of 200 entries", samples, { bare: 1.2 });
  compare("The same, with its stream opened a second earlier", { ...samples, tenantry: ahead }, { bare: 0.5 });
}

/** Each delta carries the time at which the provider wrote it. Provider and client share this process, and so its clock. */
export async function deltas() {
  const provider = createServer({ noDelay: true }, async (request, response) => {
    await once(request.resume(), "end");
    response.writeHead(200, { "content-type": "text/event-stream" });
    const write = (event) => response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    const step = {
      id: `msg_${Date.now()}`,
      type: "message",
      role: "assistant",
      content: [{ type: "text" }],
      stop_reason: "end_turn",
      usage: { input_tokens: 1, output_tokens: 1 },
    };
    for (const event of streamOf(step)) {
      if (event.type !== "content_block_delta") write(event);
      else
        for (let n = 0; n < 50; n++)
          await sleep(20).then(() => write({ ...event, delta: { type: "text_delta", text: `${performance.now()} ` } }));
    }
    response.end();
  });
  await once(provider.listen(0, "127.0.0.1"), "listening");
  later(() => provider.close().closeAllConnections());
  const url = `http://127.0.0.1:${provider.address().port}`;
  const tenantry = await startTenantry({ url });
  const session = await tenantry.open();
  const samples = { tenantry: [], direct: [] };
  const ages = (text) =>
    text
      .trim()
      .split(" ")
      .map((sent) => performance.now() - Number(sent));
  for (let round = 0; round < 5; round++) {
    await session.say("Go", { hear: ({ delta }) => delta && samples.tenantry.push(...ages(delta.content.text)) });
    const stream = await tenantry.client
      .withOptions({ baseURL: url })
      .messages.create({ model: "m", max_tokens: 9, messages: [], stream: true });
    for await (const { delta } of stream) if (delta?.text) samples.direct.push(...ages(delta.text));
  }
  show("A text delta, provider to client", samples);
  judge("added", median(samples.tenantry) - median(samples.direct), 5, " ms");
}

export async function takeover() {
  const tenantry = await startTenantry(await startModel());
  const session = await tenantry.open();
  await session.say("sh echo kept > file");
  session.say("sh sleep 600").catch(() => {});
  await until(async () => (await tenantry.sql("select from calls where state = 'started'")).length > 0);
  await tenantry.launch("0", "worker");
  await tenantry.server.kill("SIGKILL");
  const ms = await timed(() =>
    until(async () => (await tenantry.sql("select from sessions where turn is null")).length > 0),
  );
  judge("From a worker's SIGKILL in mid-turn to that turn's end on another", ms / 1000, 20, " s");
}
