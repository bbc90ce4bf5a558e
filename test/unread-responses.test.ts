import { once } from "node:events";
import { connect } from "node:net";
import { afterEach, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { ByteBudget, PRESS_MS } from "../src/gateway/memory/byte-budget.ts";
import { gatewayAlone, message, support, type TestGateway } from "./support/gateway.ts";
import { addUser, defer, until } from "./support/index.ts";

/** More than the system's socket buffers take. */
const UNREAD_BYTES = 7_000_000;

let gateway: TestGateway;
let [ann, bob] = [] as Awaited<ReturnType<typeof addUser>>[];
let [path, file] = ["", ""];
beforeAll(async () => {
  gateway = await gatewayAlone("embedded");
  [ann, bob] = [await addUser(gateway, { user: "ann" }), await addUser(gateway, { user: "bob", roles: ["admin"] })];
  const { id } = await ann.client.beta.sessions.create(support);
  path = `/v1/sessions/${id}/events`;
  const [first, large, last] = ["Hi", "x".repeat(UNREAD_BYTES), "Bye"].map((text) => message(text));
  await gateway.append(id, [{ id: "first", body: first }, { body: large }, { id: "last", body: last }]);
  const upload = await ann.client.beta.files.upload({ file: new File([Buffer.alloc(2 * UNREAD_BYTES)], "a.bin") });
  file = `/v1/files/${upload.id}/content`;
});

// Every hold of Ann's counts as her whole share, so that one request stands for the dozens that would fill it.
let [holding, waits] = [0, 0];
beforeEach(() => {
  const { hold: realHold } = ByteBudget.prototype;
  [holding, waits] = [0, 0];
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  vi.spyOn(ByteBudget.prototype, "hold").mockImplementation(function (this: ByteBudget, owner, press) {
    const hold = realHold.call(this, owner, press);
    if (owner.user !== "ann") return hold;
    const share = this.limit / 3;
    return {
      close: hold.close,
      resize: (bytes) => hold.resize(bytes && share),
      tryTake: () => hold.tryTake(share) && ++holding > 0,
      take: async () => (hold.tryTake(share) ? ++holding > 0 : ++waits > 0 && hold.take(share)),
    };
  });
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

/** Sends requests on one connection, and reads nothing. */
function unread(...requests: string[]) {
  const socket = connect(Number(new URL(gateway.url).port), "127.0.0.1").on("error", () => {});
  defer(() => socket.destroy());
  for (const request of requests) socket.write(`${request}\r\nhost: x\r\nx-api-key: ${ann.key}\r\n\r\n`);
  return socket;
}

async function readStream(key: string) {
  const response = await fetch(`${gateway.url}${path}/stream`, {
    headers: { "x-api-key": key, "last-event-id": "first" },
  });
  let [bytes, tail] = [0, ""];
  for await (const piece of response.body) {
    bytes += piece.length;
    tail = tail.slice(-20) + Buffer.from(piece);
    if (tail.includes("id: last")) break;
  }
  return bytes;
}
const read = (target: () => string) => async (key: string) =>
  (await gateway.request(key, `GET ${target()}`)).text.length;
const sendLarge = async (key: string) => {
  const { status } = await gateway.request(key, "POST /v1/sessions", `{"agent":"support"${" ".repeat(100_000)}}`);
  return status === 200 ? Number.POSITIVE_INFINITY : 0;
};

test.each([
  ["a stream that is never read", () => `GET ${path}/stream HTTP/1.1\r\nlast-event-id: first`, readStream],
  ["a page that is never read", () => `GET ${path} HTTP/1.1`, read(() => path)],
  ["a body that never arrives", () => "POST /v1/sessions HTTP/1.1\r\ncontent-length: 100000", sendLarge],
])("%s holds up only its own user, who is served in full once it is cut off", async (_, request, use) => {
  unread(request());
  await until(() => holding >= (use === readStream ? 2 : 1));
  let served = 0;
  const own = use(ann.key).then((bytes) => (served = bytes));
  await until(() => waits > 0);
  expect(await use(bob.key)).toBeGreaterThan(UNREAD_BYTES);
  expect(served).toBe(0);
  await until(() => vi.advanceTimersByTime(PRESS_MS) && served > 0);
  expect(await own).toBeGreaterThan(UNREAD_BYTES);
});

test("a download that is never read keeps its room until its client leaves", async () => {
  const socket = unread(`GET ${file} HTTP/1.1`);
  await until(() => holding > 1);
  const own = read(() => file)(ann.key);
  await until(() => waits > 0);
  socket.destroy();
  expect(await own).toBe(2 * UNREAD_BYTES);
});

test("requests that are pipelined behind an unread answer leave nothing held when their client leaves", async () => {
  const socket = unread(...Array(3).fill(`GET ${path} HTTP/1.1`));
  await once(socket, "readable");
  socket.destroy();
  expect(await read(() => path)(ann.key)).toBeGreaterThan(UNREAD_BYTES);
});
