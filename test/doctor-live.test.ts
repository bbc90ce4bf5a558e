import { expect, test } from "vitest";
import { faultsIn, freePort } from "./support/index.ts";
import { doctor, provider } from "./support/live-doctor.ts";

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
