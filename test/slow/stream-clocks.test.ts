import { expect, test } from "vitest";
import { gatewayAlone, message, rawStream, support } from "../support/gateway.ts";
import { addUser, until } from "../support/index.ts";

const frameIds = (text: string) => [...text.matchAll(/^id: (.+)\ndata: .+\n\n/gm)].map(([, id]) => id);

test("pings keep an idle stream open, while a reader that takes nothing is cut off and can resume", {
  timeout: 420_000,
}, async () => {
  const gateway = await gatewayAlone("postgres");
  const { client, key } = await addUser(gateway);
  async function open(id: string, headers = {}) {
    const response = await rawStream(gateway.url, key, id, headers);
    // A stream that is cut off ends in an error.
    response.on("error", () => {});
    const reader = { response, text: "", read: () => response.on("data", (chunk) => (reader.text += chunk)) };
    return reader;
  }
  const [quiet, busy] = [await client.beta.sessions.create(support), await client.beta.sessions.create(support)];
  const [idle, stalled] = [await open(quiet.id), await open(busy.id)];
  idle.read();
  const body = { ...message("x".repeat(200_000)), type: "agent.message" as const };
  const written = await gateway.append(busy.id, Array(200).fill({ body }));

  // Reading is the only way to see the cut, and would prevent it. So the pings count off more than four minutes.
  await until(() => idle.text.split("event: ping\n").length > 18, 360_000);
  expect(idle.response.destroyed).toBe(false);
  stalled.read();
  await until(() => stalled.response.destroyed);

  const before = frameIds(stalled.text);
  expect(before.length).toBeLessThan(written.length);
  const resumed = await open(busy.id, { "last-event-id": before.at(-1) });
  resumed.read();
  await until(() => frameIds(resumed.text).includes(written.at(-1).id));
  expect([...before, ...frameIds(resumed.text)]).toEqual(written.map(({ id }) => id));
});
