import { toFile } from "@anthropic-ai/sdk";
import { beforeAll, expect, test } from "vitest";
import { inProcess, openSession } from "./support/index.ts";

let server, client;
beforeAll(async () => {
  server = await inProcess({ agents: { plain: { model: "claude-sonnet-5-6" } } });
  server.model.script(() => "Read.");
  ({ client } = await server.as({ user: "ann" }));
});

const upload = async (name: string, type: string, bytes: Buffer) =>
  client.beta.files.upload({ file: await toFile(bytes, name, { type }) });
const showing = (files) => ({
  type: "user.message",
  content: files.map(({ id }) => ({ type: "document", source: { type: "file", file_id: id } })),
});

test("text reaches the model whatever type it was given, and its file still reports that type", async () => {
  const given = [
    ["a.yml", "application/x-yaml", "application/x-yaml"],
    ["a.sql", "text/plain", "application/sql"],
    ["a.ts", "application/octet-stream", "video/mp2t"],
    ["a.csv", "application/vnd.ms-excel", "application/vnd.ms-excel"],
    ["Makefile", "application/octet-stream", "application/octet-stream"],
    ["latin.sql", "application/sql; charset=latin1", "application/sql"],
  ];
  const files = [];
  for (const [name, type] of given)
    files.push(await upload(name, type, Buffer.from(`é ${name}`, type.includes("latin1") ? "latin1" : "utf8")));
  expect(files.map(({ mime_type }) => mime_type)).toEqual(given.map(([, , reported]) => reported));

  const session = await openSession(client, "plain");
  await session.post(showing(files));
  await session.nth("session.status_idle");
  const blocks = server.model.requests.at(-1).messages.flatMap(({ content }) => content);
  expect(blocks.flatMap(({ source }) => source?.data ?? [])).toEqual(given.map(([name]) => `é ${name}`));
});

test("a real spreadsheet and an image are still refused as documents", async () => {
  const session = await openSession(client, "plain");
  for (const file of [
    await upload("a.xls", "application/vnd.ms-excel", Buffer.from("d0cf11e0a1b11ae10000", "hex")),
    await upload("a.png", "image/png", Buffer.from("PNG")),
  ])
    await expect(session.post(showing([file]))).rejects.toThrow(/^400 .*a document must be PDF or text/);
});
