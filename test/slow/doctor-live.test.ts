import { expect, test } from "vitest";
import { cloudBefore, freePort } from "../support/index.ts";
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
