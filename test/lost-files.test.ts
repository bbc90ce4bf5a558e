import { beforeAll, expect, test } from "vitest";
import { inProcess } from "./support/index.ts";
import { open, pdf } from "./support/with-files.ts";

let server;
let client;
beforeAll(async () => {
  server = await inProcess({
    agents: { agent: { model: "claude-sonnet-5-6" }, small: { model: "claude-haiku-4-5" } },
  });
  ({ client } = await server.as());
});

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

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
  const send = await open(client);
  await send();
  const turn = await send(
    type === "image"
      ? { type, source: { type: "base64", media_type: "image/png", data: PNG } }
      : await pdf(client, "locked.pdf"),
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
  const send = await open(client);
  await send();
  await send(await pdf(client, "old.pdf"));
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
  const send = await open(client, "small");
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
