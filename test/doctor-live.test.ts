import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scriptedModel } from "../src/testing/index.ts";
import { runProgram } from "./support/command.ts";
import { cliCommand, defer, faultsIn, freePort, loopbackServer, tempDir } from "./support/index.ts";

const calls = (...tools) => ({ calls: tools.map((tool) => ({ tool, input: { item: 17 } })) });
const batching = ({ prompt, results }) =>
  prompt.startsWith("Call") && results.length === 0 ? calls("count", "reserve", "label") : { text: "Done." };

/** A model each of whose requests reads the one before from the cache, and writes 1,000 tokens more. */
async function provider(script = batching) {
  const model = await scriptedModel((request) => ({
    usage: {
      input_tokens: 0,
      output_tokens: 100,
      cache_read_input_tokens: 1000 * (model.requests.length - 1),
      cache_creation_input_tokens: 1000,
    },
    ...script(request),
  }));
  defer(model.close);
  return model;
}

async function doctor(url: string, model = "claude-sonnet-5-6") {
  const [config, TMPDIR] = [join(tempDir(), "tenantry.config.mjs"), tempDir()];
  writeFileSync(config, `export default { agents: { a: { model: "${model}" }, b: { model: "${model}" } } };`);
  const { code, out, err } = await runProgram([...cliCommand, "doctor", "--live", "--json", "--config", config], {
    env: { TENANTRY_MODEL_URL: url, TENANTRY_MODEL_KEY: "the-key", TMPDIR },
  });
  expect(readdirSync(TMPDIR), "what it left behind").toEqual([]);
  const live = JSON.parse(out).filter(({ name }) => name.startsWith("live"));
  return { code, err, ...Object.fromEntries(live.map(({ name, status, detail }) => [name, `${status}: ${detail}`])) };
}

test("it says what it may spend, tries a turn, a pause inside a batch and a wake, and reports on them", async () => {
  const model = await provider();
  expect(await doctor(model.url)).toEqual({
    code: 0,
    err: `Trying claude-sonnet-5-6 at ${model.url}. This spends at most $0.30.\n`,
    "live turn": expect.stringMatching(/^ok/),
    "live approval": expect.stringMatching(/^ok: a call in the middle of a batch/),
    "live wake": expect.stringMatching(/^ok/),
    "live refusals": "ok: none in 4 requests; thinking blocks sent back and accepted: 5",
    "live cache": expect.stringMatching(/^ok: 3 of 3/),
    // 4,000 tokens written at $2.50 a million, 6,000 read at $0.10, and 400 put out at $10.
    "live cost": "ok: $0.0146",
  });
  expect(faultsIn(model.requests)).toEqual([]);
  expect(new Set(model.requests.map(({ headers, body }) => `${headers["x-api-key"]} ${body.max_tokens}`))).toEqual(
    new Set(["the-key 4096"]),
  );
});

test("it fails behind a gateway that changes requests, with the provider's reason", async () => {
  const model = await provider();
  const gateway = await loopbackServer(async ({ url, headers, body }, response) => {
    const answer = await fetch(model.url + url, {
      method: "POST",
      headers: { "anthropic-beta": headers["anthropic-beta"] ?? "" },
      body: body.replace("You run a warehouse.", `Request ${gateway.requests.length}.`),
    });
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") }).end(await answer.text());
  });
  expect(await doctor(gateway.url)).toMatchObject({
    code: 1,
    "live refusals": expect.stringMatching(/^failed: 3 of 7 requests\n.*bound to a different conversation.*gateway/s),
  });
});

test("it warns of a cache that missed, and of a model that made no batch", async () => {
  const model = await provider((request) => ({
    ...(batching(request).calls ? calls("reserve") : { text: "Done." }),
    usage: {},
  }));
  expect(await doctor(model.url, "claude-haiku-4-5")).toMatchObject({
    code: 0,
    "live approval": expect.stringMatching(/^warning: .*not put it inside a batch/),
    "live refusals": expect.stringMatching(/^ok/),
    "live cache": expect.stringMatching(/^warning: 0 of 3/),
  });
  for (const { body } of model.requests) expect(body.thinking.budget_tokens).toBeLessThan(body.max_tokens);
});

test("a model that never stops calling tools is stopped within what was promised", async () => {
  const model = await provider(() => ({ ...calls("count"), usage: { output_tokens: 4096 } }));
  const report = await doctor(model.url);
  expect(report).toMatchObject({
    code: 1,
    "live turn": expect.stringMatching(/^failed: .*the most that it may spend/),
  });
  expect(model.requests.length).toBeGreaterThan(2);
  expect(Number(report["live cost"].split("$")[1])).toBeLessThanOrEqual(0.3);
});

test("responses that break off leave enough to go on with", async () => {
  const model = await provider((request) =>
    model.requests.length < 3 ? { text: "Ha", streamError: { type: "overloaded_error" } } : batching(request),
  );
  expect(await doctor(model.url)).toMatchObject({ code: 0, "live wake": expect.stringMatching(/^ok/) });
});

test("it spends nothing on a model with no price, or when the provider cannot be reached", async () => {
  const model = await provider();
  expect(await doctor(model.url, "claude-next")).toEqual({
    code: 1,
    err: "",
    live: expect.stringMatching(/^failed: .*claude-next.*prices/),
  });
  expect(model.requests).toEqual([]);
  expect(await doctor(`http://127.0.0.1:${await freePort()}`)).toEqual({
    code: 1,
    err: "",
    live: expect.stringMatching(/^failed: .*Nothing was spent/),
  });
});
