import { expect, test } from "vitest";
import { openFleet } from "../support/fleet.ts";
import { allAsleep, loopbackServer, modelKey, obey, openRunner, order, until } from "../support/index.ts";

test("a turn on a fleet gives one trace, bounded metrics and JSON logs, and none of them holds a secret or a message", async () => {
  const collector = await loopbackServer((_, response) => response.end("{}"));
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_HEADERS: "x-team=a%20b" };
  const {
    client,
    key,
    model,
    server,
    workers: [worker],
  } = await openFleet({ fixture: "gated", workers: 1, script: obey, env });
  const scrape = async ({ url }, as = server.operatorKey) => fetch(`${url}/metrics`, { headers: { "x-api-key": as } });
  const session = await openRunner(client, "support");
  const traceId = "0af7651916cd43dd8448eb211c80319c";
  const events = [order(["refund", { order: "CANARY", amount: 5 }])];
  await client.beta.sessions.events.send(
    session.id,
    { events },
    { headers: { traceparent: `00-${traceId}-b7ad6b7169203331-01` } },
  );
  await session.nth("session.status_idle");
  // A message that lands just as the worker lets go is taken for a resumed turn, whose wait is not timed.
  await allAsleep(worker);
  await session.turn(["bash", { command: "echo CANARY" }]);
  await until(async () => (await (await scrape(server)).text()).includes("tenantry_sessions_parked 1"));

  const spans = await until(() => {
    const all = collector.requests.flatMap(({ body }) =>
      JSON.parse(body).resourceSpans.flatMap(({ scopeSpans }) => scopeSpans[0].spans),
    );
    const ours = all.filter((span) => span.traceId === traceId);
    return ours.length === 5 && ours;
  });
  const nameOf = (id) => spans.find(({ spanId }) => spanId === id)?.name ?? "the client";
  expect(spans.map(({ name, parentSpanId }) => `${nameOf(parentSpanId)} > ${name}`).toSorted()).toEqual([
    "POST /v1/sessions/{session_id}/events > invoke_agent support",
    ...Array(2).fill("invoke_agent support > chat claude-sonnet-5-6"),
    "invoke_agent support > execute_tool refund",
    "the client > POST /v1/sessions/{session_id}/events",
  ]);
  expect(spans.find(({ name }) => name.startsWith("chat")).attributes).toEqual(
    expect.arrayContaining([
      { key: "gen_ai.conversation.id", value: { stringValue: session.id } },
      { key: "gen_ai.usage.output_tokens", value: { intValue: model.requests[0].usage.output_tokens } },
    ]),
  );
  expect(collector.requests[0]).toMatchObject({ url: "/v1/traces", headers: { "x-team": "a b" } });

  const metrics = (await Promise.all([server, worker].map(async (process) => (await scrape(process)).text()))).join();
  const output = model.requests.reduce((sum, { usage }) => sum + usage.output_tokens, 0);
  for (const line of [
    ...[
      'turn_seconds_count{agent="support",stop="end_turn"} 1',
      'first_token_seconds_count{agent="support"} 2',
      "queue_wait_seconds_count 2",
    ],
    ...[
      'gate_verdicts_total{verdict="allow"} 1',
      'gate_verdicts_total{verdict="ask"} 1',
      "approvals_waiting 1",
      "sessions_live 0",
      "sessions_spare 0",
    ],
    ...[
      `tokens_total{model="claude-sonnet-5-6",kind="output"} ${output}`,
      'cost_usd_total{model="claude-sonnet-5-6"} 0.0',
      "mirror_failures_total 0",
    ],
  ])
    expect(metrics).toContain(`tenantry_${line}`);
  expect(metrics).not.toMatch(/acme|sesn_/);
  expect((await scrape(worker, key)).status).toBe(403);

  const logs = [server, worker].map((process) => process.output()).join("\n");
  const lines = logs
    .split("\n")
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));
  expect(lines).toContainEqual(
    expect.objectContaining({ request_id: expect.any(String), tenant: "acme", session: session.id, status: 200 }),
  );
  expect(lines).toContainEqual(expect.objectContaining({ msg: "turn ended", tenant: "acme", session: session.id }));
  for (const secret of ["CANARY", key, modelKey, server.operatorKey])
    expect(logs + metrics + JSON.stringify(collector.requests)).not.toContain(secret);
});
