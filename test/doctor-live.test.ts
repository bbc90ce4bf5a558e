import { expect, test } from "vitest";
import { faultsIn, freePort, loopbackServer } from "./support/index.ts";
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
