import { join } from "node:path";
import { Agent, fetch } from "undici";
import { expect, test } from "vitest";
import { defer, tempDir } from "../../test/support/index.ts";
import { scriptedModel } from "../testing/scripted-model.ts";
import { split } from "./conversation/messages.ts";
import { forward, prepare } from "./forward.ts";
import { startModelProxy } from "./model-proxy.ts";
import { openProviders } from "./providers/providers.ts";
import { StepReader, streamOf } from "./step-stream.ts";

async function proxied() {
  const model = await scriptedModel(() => ({ text: "Hello.", usage: { input_tokens: 9, output_tokens: 4 } }));
  const socket = join(tempDir(), "s");
  const ends = [];
  const provider = openProviders({ config: { providers: {} }, env: { modelUrl: model.url, modelKey: "real" } }).default;
  const handle = async (request) => {
    const outgoing = prepare(provider, request, split(request.body));
    const { answer, response } = await forward(provider, outgoing, new AbortController().signal);
    ends.push(response);
    return answer;
  };
  defer(model.close);
  defer(await startModelProxy({ socket, models: ["allowed"], handle, report: console.error }));
  const dispatcher = new Agent({ connect: { socketPath: socket } });
  const post = (path, fields = {}, headers = {}) => {
    const body = JSON.stringify({
      model: "allowed",
      max_tokens: 9,
      messages: [{ role: "user", content: "Hi" }],
      ...fields,
    });
    return fetch(`http://localhost${path}`, { method: "POST", dispatcher, body, headers });
  };
  return { model, post, ends };
}

test("other routes and other models never reach the provider", async () => {
  const { model, post } = await proxied();
  for (const path of ["/v1/files", "/v1/messages/batches", "/v1/messages/../files"])
    expect((await post(path)).status).toBe(404);
  expect(await (await post("/v1/messages", { model: "dearer" })).text()).toContain("not dearer");
  expect(model.requests).toEqual([]);
});

test.each([true, false])(
  "a request with stream: %s goes out under the real key alone, and its usage is read",
  async (stream) => {
    const { model, post, ends } = await proxied();
    await (await post("/v1/messages", { stream }, { authorization: "Bearer theirs", "x-api-key": "theirs" })).text();
    expect(model.requests[0].headers["x-api-key"]).toBe("real");
    expect(JSON.stringify(model.requests[0].headers)).not.toContain("theirs");
    expect(ends).toMatchObject([{ content: [{ text: "Hello." }], usage: { input_tokens: 9, output_tokens: 4 } }]);
  },
);

test("a replayed step reads back as the step it was", () => {
  const content = [
    { type: "thinking", thinking: "Hm.", signature: "c2ln" },
    { type: "redacted_thinking", data: "eA==" },
    { type: "text", text: "On it." },
    { type: "tool_use", id: "toolu_1", name: "refund", input: { amount: 5 } },
  ];
  const step = {
    id: "msg_1",
    model: "m",
    content,
    stop_reason: "tool_use",
    stop_sequence: null,
    usage: { output_tokens: 3 },
  };
  const reader = new StepReader();
  for (const event of streamOf(step)) reader.add(event);
  expect(reader).toMatchObject({ step, complete: true });
});

test("requests that keep failing stop reaching the provider", async () => {
  const { model, post } = await proxied();
  model.script(() => ({ error: { status: 400 } }));
  const statuses = [];
  for (let n = 0; n < 303; n++) statuses.push((await post("/v1/messages")).status);
  expect([model.requests.length, ...statuses.slice(299)]).toEqual([300, 400, 503, 503, 503]);
});
