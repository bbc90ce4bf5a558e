import { randomBytes } from "node:crypto";
import { toFile } from "@anthropic-ai/sdk";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { z } from "zod";
import { inProcess, message, obey, openRunner, order, query, say, toTurn } from "./support/index.ts";

const model = "claude-sonnet-5-6";
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

let server;
let ann;
let files;
beforeAll(async () => {
  const output = z.object({
    total: z.number().refine((total) => total > 0, "Must be positive."),
    currency: z.string().default("USD"),
  });
  server = await inProcess({ agents: { shell: { model, builtins: { bash: "allow" } }, extractor: { model, output } } });
  ann = await server.as({ user: "ann" });
  ({ files } = ann.client.beta);
});
beforeEach(() => server.model.script(obey));

const upload = async (name, content = "hello") => files.upload({ file: await toFile(Buffer.from(content), name) });
const download = async ({ id }) => Buffer.from(await (await files.download(id)).arrayBuffer());

test("a large file is streamed through whole, and a form that is wrong is refused with the cause", async () => {
  const content = randomBytes(9_000_000);
  expect((await download(await upload("big", content))).equals(content)).toBe(true);
  const post = async (body) =>
    (await (await fetch(`${server.url}/v1/files`, { method: "POST", headers: { "x-api-key": ann.key }, body })).json())
      .error.message;
  const form = (...names) =>
    names.reduce((data, name) => data.append(name, new Blob([content]), "a") ?? data, new FormData());
  expect(await post("{}")).toContain("multipart");
  expect(await post(form())).toContain("no file");
  expect(await post(form("upload"))).toContain('"upload" is not supported');
  expect(await post(form("file", "file"))).toContain("limit is 1 file");
});

test("files that are asked for by id come in one page, and a page of files or skills can be of 1,000", async () => {
  const ids = await Promise.all(Array.from({ length: 21 }, async (_, index) => (await upload(`${index}.txt`)).id));
  expect(await files.list({ ids })).toMatchObject({ data: { length: 21 }, next_page: null });
  expect((await files.list({ limit: 1000 })).next_page).toBeNull();
  const admin = await server.as({ user: "root", roles: ["admin"] });
  expect((await admin.client.beta.skills.list({ limit: 1000 })).next_page).toBeNull();
});

test("another user's file can be neither read, mounted nor shown to the model", async () => {
  const { id: file_id } = await upload("secret.txt");
  const bob = (await server.as({ user: "bob" })).client;
  const session = await openRunner(bob, "shell");
  const attempts = [
    () => bob.beta.files.download(file_id),
    () => bob.beta.sessions.resources.add(session.id, { type: "file", file_id }),
    () => session.post({ type: "user.message", content: [{ type: "document", source: { type: "file", file_id } }] }),
  ];
  for (const attempt of attempts) await expect(attempt()).rejects.toMatchObject({ status: 404 });
});

test("images and PDFs reach the model, inline or from a file that is deleted at once", async () => {
  const [image, pdf] = [await upload("dot.png", Buffer.from(PNG, "base64")), await upload("a.pdf", "%PDF-1.4 test")];
  const session = await openRunner(ann.client, "shell");
  const block = (type, { id }) => ({ type, source: { type: "file", file_id: id } });
  await expect(session.post({ type: "user.message", content: [block("image", pdf)] })).rejects.toThrow("must be JPEG");
  const inline = { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } };
  await session.post(order(["bash", { command: "sleep 0.5" }]), {
    type: "user.message",
    content: [inline, block("image", image), block("document", pdf), ...message("Look").content],
  });
  await Promise.all([image, pdf].map(({ id }) => files.delete(id)));
  await session.nth("session.status_idle", 2);
  const sources = server.model.requests
    .at(-1)
    .messages.flatMap(({ content }) => content)
    .flatMap(({ source }) => source ?? []);
  expect(sources).toEqual([
    inline.source,
    inline.source,
    { type: "base64", media_type: "application/pdf", data: btoa("%PDF-1.4 test") },
  ]);
});

const asDocument = ({ id }) => ({
  type: "user.message",
  content: [{ type: "document", source: { type: "file", file_id: id } }],
});
/** Written by hand, since FormData would put the type in lower case. */
async function uploadAs(type: string, bytes: Buffer, name = "a.txt") {
  const head = `--b\r\nContent-Disposition: form-data; name="file"; filename="${name}"\r\nContent-Type: ${type}\r\n\r\n`;
  const answer = await fetch(`${server.url}/v1/files`, {
    method: "POST",
    headers: { "x-api-key": ann.key, "content-type": "multipart/form-data; boundary=b" },
    body: Buffer.concat([Buffer.from(head), bytes, Buffer.from("\r\n--b--\r\n")]),
  });
  return answer.json();
}
const hex = (digits: string) => Buffer.from(digits, "hex");
const utf16 = (text: string) => Buffer.from(text, "utf16le");
const GBK = hex("b7a2c6b1");

test("text reaches the model whatever type it was given, and its file still reports that type", async () => {
  const given = [
    ["a.yml", "application/x-yaml", "application/x-yaml"],
    ["a.sql", "text/plain", "application/sql"],
    ["a.ts", "application/octet-stream", "video/mp2t"],
    ["a.csv", "application/vnd.ms-excel", "application/vnd.ms-excel"],
    ["Makefile", "application/octet-stream", "application/octet-stream"],
    ["latin.sql", "application/sql; charset=latin1", "application/sql"],
  ];
  const stored = [];
  for (const [name, type] of given)
    stored.push(await uploadAs(type, Buffer.from(`é ${name}`, type.includes("latin1") ? "latin1" : "utf8"), name));
  expect(stored.map(({ mime_type }) => mime_type)).toEqual(given.map(([, , reported]) => reported));

  const session = await openRunner(ann.client, "shell");
  await session.post({ type: "user.message", content: stored.flatMap((file) => asDocument(file).content) });
  await session.nth("session.status_idle");
  const blocks = server.model.requests.at(-1).messages.flatMap(({ content }) => content);
  expect(blocks.flatMap(({ source }) => source?.data ?? [])).toEqual(given.map(([name]) => `é ${name}`));
});

test("a real spreadsheet and an image are still refused as documents", async () => {
  const session = await openRunner(ann.client, "shell");
  for (const file of [
    await uploadAs("application/vnd.ms-excel", hex("d0cf11e0a1b11ae10000"), "a.xls"),
    await upload("a.png"),
  ])
    await expect(session.post(asDocument(file))).rejects.toThrow(/^400 .*a document must be PDF or text/);
});

test("a text file reaches the model in its declared charset, or else UTF-8, and keeps its plain type and its bytes", async () => {
  const csv = await files.upload({ file: await toFile(GBK, "a.csv", { type: "text/csv; charset=gbk" }) });
  const sent = [
    [csv, "发票"],
    [await uploadAs('Text/Plain; format=flowed; CHARSET="GBK"', GBK, "a.json"), "发票"],
    [await uploadAs("text/plain;charset=Windows-1252", hex("80359361e994")), "€5“aé”"],
    [await uploadAs("text/plain; charset=utf-16", utf16("\ufeffПривет 😀")), "Привет 😀"],
    [await uploadAs("text/plain; charset=utf-16be", utf16("Hi é").swap16()), "Hi é"],
    [await uploadAs("nonsense", Buffer.from("\ufeffcafé")), "café"],
  ];
  const session = await openRunner(ann.client, "shell");
  await session.post({ type: "user.message", content: sent.flatMap(([file]) => asDocument(file).content) });
  await session.nth("session.status_idle");
  const blocks = server.model.requests.at(-1).messages.flatMap(({ content }) => content);
  expect(blocks.flatMap(({ source }) => source?.data ?? [])).toEqual(sent.map(([, text]) => text));
  expect([csv.mime_type, (await files.download(csv.id)).headers.get("content-type")]).toEqual(["text/csv", "text/csv"]);
  expect(await download(csv)).toEqual(GBK);
});

test("a text file that does not decode is refused by name wherever a message is sent, and can still be a resource", async () => {
  const session = await openRunner(ann.client, "shell");
  for (const [type, bytes, cause] of [
    ["text/plain", GBK, "is not valid utf-8"],
    ["text/plain", hex("636166e9"), "is not valid utf-8"],
    ["text/plain", utf16("\ufeffHello"), "is not valid utf-8"],
    ["text/plain", utf16("Hello"), "holds NUL"],
    ["text/plain; charset=utf-16", utf16("\ufeffHello").swap16(), "U\\+FFFE"],
    ["text/plain; charset=gbk", GBK.subarray(0, 3), "is not valid gbk"],
    ["text/plain; charset=klingon", GBK, 'unknown charset "klingon"'],
  ]) {
    await expect(session.post(asDocument(await uploadAs(type, bytes)))).rejects.toMatchObject({
      status: 400,
      error: { error: { message: expect.stringMatching(`"a.txt".*${cause}.*charset declared.*UTF-8.*resource`) } },
    });
  }
  expect(await session.events()).toEqual([]);

  const file = await uploadAs("text/plain", GBK);
  const plan = { agent: "shell", environment_id: "default", initial_events: [asDocument(file)] };
  const admin = (await server.as({ user: "root", roles: ["admin"] })).client;
  await expect(ann.client.beta.sessions.create(plan)).rejects.toThrow("not valid utf-8");
  await expect(admin.beta.deployments.create({ ...plan, name: "Daily" })).rejects.toThrow("not valid utf-8");
  await ann.client.beta.sessions.resources.add(session.id, { type: "file", file_id: file.id });
});

test("a stored message whose file does not decode gets its turn, in which the model is told the cause", async () => {
  const file = await uploadAs("text/plain; charset=gbk", GBK);
  let release;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  server.model.script(() => held);
  const session = await openRunner(ann.client, "shell");
  await session.post(message("First"), asDocument(file));
  // As a version that kept no charset stored it.
  await query(
    server.databaseUrl,
    `update tenantry.tree_entries set path = '${file.id}/text/plain' where path like '${file.id}/%'`,
  );
  release("Done.");
  expect((await session.nth("session.status_idle", 2)).stop_reason.type).toBe("end_turn");
  expect(server.model.requests.at(-1).prompt).toContain(`${file.id} is not valid utf-8`);
});

test("structured output is validated, may be corrected, and comes on the idle event; a missing or invalid one is an error", async () => {
  const give = (input) => ({ calls: [{ tool: "structured_output", input }] });
  const { id } = await openRunner(ann.client, "extractor");
  const turn = async (script) => {
    server.model.script(script);
    return toTurn(await say(ann.client, id, "Extract."));
  };
  const corrected = await turn([give({ total: -1 }), give({ total: 5 })]);
  expect(corrected).toMatchObject({
    output: { total: 5, currency: "USD" },
    calls: [{ result: expect.stringContaining("Must be positive.") }, { isError: false }],
  });
  for (const script of [() => "I would rather not.", () => give({ total: "five" })]) {
    const { output, error, stopReason } = await turn(script);
    expect([output, stopReason, error]).toEqual([
      undefined,
      "retries_exhausted",
      expect.stringMatching(/structured output/i),
    ]);
  }
});
