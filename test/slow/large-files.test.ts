// On PostgreSQL, which takes conversations of this size in a fraction of the embedded database's time.
import { beforeAll, expect, test } from "vitest";
import { inProcess } from "../support/index.ts";
import { open, pdf } from "../support/with-files.ts";

let server;
let client;
beforeAll(async () => {
  server = await inProcess({ agents: { agent: { model: "claude-sonnet-5-6" } } });
  ({ client } = await server.as());
});

// The CLI sums up a conversation of too many tokens. One of too many bytes, it sends.
test.each([
  { input_tokens: 1000, lost: 'did not get the document "second.pdf"' },
  { input_tokens: 5_000_000, lost: 'no longer has the document "first.pdf"' },
])("of two PDFs of 15 MiB and $input_tokens tokens, the user is told which is lost", async ({ lost, ...usage }) => {
  server.model.script(({ kind }) => ({ text: kind === "compaction" ? "<summary>A PDF.</summary>" : "Read.", usage }));
  const send = await open(client);
  const [first, second] = [await pdf(client, "first.pdf", 15 * 2 ** 20), await pdf(client, "second.pdf", 15 * 2 ** 20)];
  await expect(send(first, second)).rejects.toThrow(/413.*second\.pdf.*20 MiB in all/);

  expect(await send(first)).not.toHaveProperty("error");
  expect((await send(second)).error).toMatch(new RegExp(`^The model ${lost} .*limit of 32 MB`));
  const next = await send();
  expect(next).toMatchObject({ text: "Read.", stopReason: "end_turn" });
  expect(next).not.toHaveProperty("error");
});
