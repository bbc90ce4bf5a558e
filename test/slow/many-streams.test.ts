import { expect, test } from "vitest";
import { gatewayAlone, rawStream, support } from "../support/gateway.ts";
import { addUser, until } from "../support/index.ts";

test("a stream is refused past 500 for one user, until one closes", async () => {
  const gateway = await gatewayAlone("postgres");
  async function opener(user: string) {
    const { client, key } = await addUser(gateway, { user });
    const { id } = await client.beta.sessions.create(support);
    return () => rawStream(gateway.url, key, id);
  }
  const [open, openAnothers] = [await opener("greedy"), await opener("modest")];
  const responses = [...(await Promise.all(Array.from({ length: 500 }, open))), await open()];
  expect(responses.map(({ statusCode }) => statusCode)).toEqual([...Array(500).fill(200), 429]);
  expect((await openAnothers()).statusCode).toBe(200);
  responses[0].destroy();
  await until(async () => (await open()).statusCode === 200);
});
