import { toFile } from "@anthropic-ai/sdk";
import { beforeAll, expect, test } from "vitest";
import { inProcess, openSession, toTurn } from "./support/index.ts";

let server;
let client;
beforeAll(async () => {
  server = await inProcess({
    agents: { agent: { model: "claude-sonnet-5-6" }, small: { model: "claude-haiku-4-5" } },
  });
  ({ client } = await server.as());
});

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
async function pdf(name: string, bytes = 100) {
  const content = Buffer.concat([Buffer.from("%PDF-1.4\n"), Buffer.alloc(bytes, name)]);
  const { id } = await client.beta.files.upload({ file: await toFile(content, name, { type: "application/pdf" }) });
  return { type: "document", source: { type: "file", file_id: id } };
}

async function open(agent = "agent") {
  const session = await openSession(client, agent);
  let turns = 0;
  return async (...files) => {
    const before = (await session.events()).length;
    await session.post({ type: "user.message", content: [...files, { type: "text", text: `Message ${turns}` }] });
    await session.nth("session.status_idle", ++turns);
    return toTurn((await session.events()).slice(before));
  };
}

// The CLI sums up a conversation of too many tokens. One of too many bytes, it sends.
test.each([
  { input_tokens: 1000, lost: 'did not get the document "second.pdf"' },
  { input_tokens: 5_000_000, lost: 'no longer has the document "first.pdf"' },
])("of two PDFs of 15 MiB and $input_tokens tokens, the user is told which is lost", async ({ lost, ...usage }) => {
  server.model.script(({ kind }) => ({ text: kind === "compaction" ? "<summary>A PDF.</summary>" : "Read.", usage }));
  const send = await open();
  const [first, second] = [await pdf("first.pdf", 15 * 2 ** 20), await pdf("second.pdf", 15 * 2 ** 20)];
  await expect(send(first, second)).rejects.toThrow(/413.*second\.pdf.*20 MiB in all/);

  expect(await send(first)).not.toHaveProperty("error");
  expect((await send(second)).error).toMatch(new RegExp(`^The model ${lost} .*limit of 32 MB`));
  const next = await send();
  expect(next).toMatchObject({ text: "Read.", stopReason: "end_turn" });
  expect(next).not.toHaveProperty("error");
});

test.each([
  ["document", "pdf.source.base64.data: The PDF specified is password protected.", '"locked.pdf"'],
  ["image", "image.source.base64.data: Could not process image", "(block 1 of the message)"],
])("a refused %s is named to the user, with the provider's reason", async (type, reason, name) => {
  server.model.requests.length = 0;
  server.model.script((request) => {
    const at = request.messages.findIndex(({ content }) => content.some?.((block) => block.type === type));
    const place = request.messages[at]?.content.findIndex((block) => block.type === type);
    return at < 0 ? "Read." : { error: { status: 400, message: `messages.${at}.content.${place}.${reason}` } };
  });
  const send = await open();
  await send();
  const turn = await send(
    type === "image"
      ? { type, source: { type: "base64", media_type: "image/png", data: PNG } }
      : await pdf("locked.pdf"),
  );
  expect(turn.error).toContain(`did not get the ${type} ${name}`);
  expect(turn.error).toContain(reason);
  const next = await send();
  expect(next).toMatchObject({ text: "Read.", stopReason: "end_turn" });
  expect(next).not.toHaveProperty("error");
});

const placesOf = ({ messages }, type) =>
  messages.flatMap(({ content }, at) =>
    content.flatMap((block, place) => (block.type === type ? [`messages.${at}.content.${place}`] : [])),
  );

test("a file that the provider took, and later refuses, is dropped and named, and the session goes on", async () => {
  server.model.script(() => "Read.");
  const send = await open();
  await send();
  await send(await pdf("old.pdf"));
  server.model.script((request) => {
    const [place] = placesOf(request, "document");
    const message = `${place}.pdf.source.base64.data: The PDF specified was not valid.`;
    return place ? { error: { status: 400, message } } : "Without it.";
  });
  expect(await send()).toMatchObject({
    text: "Without it.",
    error: expect.stringMatching(/no longer has the document "old.pdf".*was not valid/),
  });
  expect(await send()).not.toHaveProperty("error");
});

test("past 100 images, the oldest are left out before the provider can refuse them, and the user is told", async () => {
  server.model.requests.length = 0;
  server.model.script(() => ({ text: "Seen.", usage: { input_tokens: 1000 } }));
  let made = 0;
  const image = () => {
    const data = Buffer.concat([Buffer.from(PNG, "base64"), Buffer.from(String(made++))]).toString("base64");
    return { type: "image", source: { type: "base64", media_type: "image/png", data } };
  };
  const send = await open("small");
  const errors = [];
  for (const count of [50, 50, 5, 1]) errors.push((await send(...Array.from({ length: count }, image))).error);
  expect(errors).toEqual([
    undefined,
    undefined,
    expect.stringMatching(/no longer has the image.*more images/),
    undefined,
  ]);
  const counts = server.model.requests.map((request) => placesOf(request, "image").length);
  expect(counts).toEqual([50, 100, counts[2], counts[2] + 1]);
  expect(counts[3]).toBeLessThanOrEqual(100);
});
