import { beforeAll, expect, test } from "vitest";
import { asleep, connect, inProcess, query, say } from "./support/index.ts";

const refund = { description: "Refunds.", input: { type: "object" }, approval: {}, run: () => "Refunded ½ 退款" };
const subagents = { clerk: { description: "Checks.", system: "You check." } };
const agents = {
  support: { model: "claude-sonnet-5-6", system: "Help.", tools: { refund }, subagents, sleepAfter: "0s" },
};

let server, ann, admin, session, fork, steps, received;
const path = (id: string, step = "") => `/v1/sessions/${id}/requests${step && `/${step}`}`;

beforeAll(async () => {
  server = await inProcess({ recordRequests: true, agents });
  server.model.script([
    { calls: [{ tool: "refund", input: { n: 1 } }] },
    { error: { status: 529, message: "Busy.", headers: { "retry-after-ms": "1" } } },
    { calls: [{ tool: "agent", input: { subagent_type: "clerk", description: "Check", prompt: "Check it" } }] },
    "Checked.",
    { text: "Done.", usage: { input_tokens: 990_000 } },
    "<summary>A refund.</summary>",
    "Welcome.",
  ]);
  ann = await server.as({ user: "ann" });
  admin = (await server.as({ user: "max", roles: ["admin"] })).client;
  session = await ann.session("support");
  expect((await session.send("Refund it \0 😀")).stopReason).toBe("requires_action");
  await asleep(server.databaseUrl, session.id);
  expect((await session.decide({ result: "allow" })).text).toBe("Done.");
  await say(ann.client, session.id, "Thanks");
  received = server.model.requests.map(({ body }) => JSON.stringify(body));
  const { data } = await admin.get(path(session.id));
  steps = await Promise.all(data.map(({ step }) => admin.get(path(session.id, step))));
  fork = await ann.client.post(`/v1/sessions/${session.id}/fork`);
});

test("each step is on record as the model got it: across an approval's pause, an error, a subagent and a compaction", () => {
  expect(steps.map(({ body }) => body)).toEqual(received);
  expect(steps.map(({ kind, previous_step }) => `${kind} ${previous_step}`)).toEqual([
    ...["main null", "main 1", "main 2", "subagent null", "main 3", "compaction 5", "main 6"],
  ]);
  expect(steps.filter(({ error }) => error)).toMatchObject([{ step: 2, error: expect.stringContaining("Busy.") }]);
  expect(steps.filter(({ thread_id }) => thread_id)).toMatchObject([{ step: 4 }]);
});

test("a step says what it adds to the one before, and only that is stored", async () => {
  expect(steps.slice(0, 3).map(({ changes }) => changes)).toEqual([
    { system: true, tools: true, first_new_message: 0 },
    { system: false, tools: false, first_new_message: 2 },
    { system: false, tools: false, first_new_message: 4 },
  ]);
  const stored = await query(
    server.databaseUrl,
    `select octet_length(head_rest || messages_rest) as size from tenantry.recorded_requests
    where session_id = '${session.id}' order by position`,
  );
  expect(stored[1].size).toBeLessThan(steps[1].bytes / 3);
  expect(stored[2].size).toBe(0);
});

test("only the tenant's admins read it, and each read is audited", async () => {
  const stranger = await server.as({ tenant: "globex", roles: ["admin"] });
  const refused = [
    [ann.client, 403],
    [connect(server.url, server.operatorKey), 403],
    [stranger.client, 404],
  ];
  for (const [client, status] of refused)
    for (const step of ["", "1"]) await expect(client.get(path(fork.id, step))).rejects.toMatchObject({ status });
  for (const step of ["8", "0", "99999999999", "sevt_0"])
    await expect(admin.get(path(fork.id, step))).rejects.toThrow(/404 .*has no recorded step/);

  const { event_id } = steps[4];
  expect(await admin.get(path(fork.id, event_id))).toEqual(steps[4]);
  expect(await admin.get(path(fork.id), { query: { limit: 1, order: "desc" } })).toMatchObject({ data: [{ step: 7 }] });
  const { data } = await admin.get("/v1/audit", { query: { action: "requests.read", session_id: fork.id } });
  expect(data.map((record) => `${record.actor} ${record.event_id}`).sort()).toEqual([
    `max ${event_id}`,
    "max undefined",
  ]);
});

test("it is in its user's export, a fork's too, in a form that gives each request back", async () => {
  const user = `/v1/tenants/${(await admin.get("/v1/me")).tenant.id}/users/ann`;
  const { sessions } = await admin.get(`${user}/export`);
  const rebuilt = sessions.map(({ requests }) => {
    const part = (name: string, step: number | null): Buffer => {
      const request = requests[step - 1];
      if (!request) return Buffer.alloc(0);
      const shared = part(name, request.previous_step).subarray(0, request[`${name}_shared`]);
      return Buffer.concat([shared, Buffer.from(request[`${name}_rest`])]);
    };
    return requests.map(({ step }) => `${part("head", step)}${part("messages", step)}`);
  });
  expect(rebuilt).toEqual([received, received]);
});
