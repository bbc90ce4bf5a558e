import { once } from "node:events";
import { expect, test, vi } from "vitest";
import { defer } from "../../test/support/cleanup.ts";
import { loopbackServer } from "../../test/support/loopback.ts";
import { until } from "../../test/support/until.ts";
import { compileInput } from "../config/tool-input.ts";
import { configTool } from "./config-tool.ts";
import { runTool } from "./run-tool.ts";

const secret = `whsec_${btoa("a secret of 24 bytes, so")}`;

function call({ url }, effect, timeoutMs = 60_000) {
  const input = compileInput({ type: "object" });
  const tool = configTool("pay", { description: "Pays.", input, effect, timeoutMs, url, secret });
  return runTool(tool, {}, { id: "call_1", signal: new AbortController().signal });
}

/** Gives these answers in turn, and then 200. */
const answering = (...answers) =>
  loopbackServer((_, response) => {
    const answer = answers.shift() ?? 200;
    return answer === "nothing" ? response.destroy() : response.writeHead(answer).end("Paid.");
  });

test("a call waits for a back end that refuses connections, and arrives once", async () => {
  const backEnd = await answering();
  backEnd.close();
  const fetched = vi.spyOn(globalThis, "fetch");
  defer(() => fetched.mockRestore());
  const result = call(backEnd, "once");
  await until(() => fetched.mock.settledResults[0]?.type === "rejected");
  await once(backEnd.server.listen(backEnd.port, "127.0.0.1"), "listening");
  expect(await result).toMatchObject({ isError: false });
  expect(backEnd.requests).toHaveLength(1);
});

test.each([429, 503, 504, "nothing"])(
  "a call that is answered with %s is repeated only if that is safe",
  async (answer) => {
    const [unsafe, safe] = [await answering(answer), await answering(answer)];
    expect(await call(unsafe, "once")).toMatchObject({ isError: true });
    expect(unsafe.requests).toHaveLength(1);
    expect(await call(safe, "idempotent")).toMatchObject({ isError: false });
    expect(safe.requests.map(({ headers }) => headers["idempotency-key"])).toEqual(["call_1", "call_1"]);
  },
);

test("the tool's own refusal is not retried", async () => {
  expect(await call(await answering(422), "idempotent")).toMatchObject({ isError: true });
});

test("a call whose first attempt broke off stays unknown, though the later ones never arrived", async () => {
  const backEnd = await loopbackServer(() => backEnd.close());
  expect(await call(backEnd, "idempotent", 1400)).toMatchObject({
    content: [{ text: expect.stringContaining("broke off") }],
    cutOff: true,
  });
});
