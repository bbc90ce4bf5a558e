import { expect, test } from "vitest";
import { cloudBefore, freePort, loopbackServer } from "../support/index.ts";
import { batching, calls, doctor, doctorOn, provider } from "../support/live-doctor.ts";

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

test("it tries the provider that is named, at that provider's price", async () => {
  const eu = await cloudBefore("bedrock", await provider());
  const config = JSON.stringify({ agents: { a: { model: "claude-sonnet-5-6" } }, providers: { eu: eu.provider } });
  expect(await doctorOn(config, `http://127.0.0.1:${await freePort()}`, "--live", "--provider", "eu")).toMatchObject({
    code: 0,
    err: `Trying claude-sonnet-5-6 at ${eu.url}. This spends at most $0.33.\n`,
    "live refusals": expect.stringMatching(/^ok: none in 4 requests/),
    "live cost": "ok: $0.0161",
  });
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
