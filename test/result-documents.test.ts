import { toFile } from "@anthropic-ai/sdk";
import { beforeAll, expect, test } from "vitest";
import { cliProcesses, faultsIn, inProcess, openSession, until } from "./support/index.ts";
import { pdf } from "./support/with-files.ts";

const fetchInvoice = { description: "Get an invoice.", input: { type: "object" }, client: true };
const agent = { model: "claude-sonnet-5-6", tools: { invoice: fetchInvoice } };
const inline = { type: "base64", media_type: "application/pdf", data: btoa("%PDF-1.4\ninline") };

let server;
let client;
beforeAll(async () => {
  server = await inProcess({ agents: { live: agent, parked: { ...agent, sleepAfter: "0s" } } });
  ({ client } = await server.as());
});

async function asked(name) {
  server.model.requests.length = 0;
  server.model.script([{ calls: [{ tool: "invoice", input: {} }] }, "Read.", "Again."]);
  const session = await openSession(client, name);
  await session.post({ type: "user.message", content: [{ type: "text", text: "Get it." }] });
  const [custom_tool_use_id] = await session.waiting();
  const answer = (content, is_error = false) =>
    session.post({ type: "user.custom_tool_result", custom_tool_use_id, content, is_error });
  return { session, answer };
}

const resultIn = ({ messages }) =>
  messages.flatMap(({ content }) => content).find(({ type }) => type === "tool_result");

test.each(["live", "parked"])(
  "documents and search results in a client's result reach the model of a %s session",
  async (name) => {
    const before = cliProcesses(process.pid);
    const { session, answer } = await asked(name);
    if (name === "parked") await until(() => cliProcesses(process.pid).every((pid) => before.includes(pid)));
    const file = await toFile(Buffer.from([0xc4, 0xe3]), "a.csv", { type: "text/csv; charset=gbk" });
    const content = [
      { type: "document", source: inline, title: "Invoice" },
      await pdf(client, "x", 3),
      { type: "document", source: { type: "text", media_type: "text/plain", data: "Total: 5" }, title: "Sums" },
      { type: "document", source: { type: "file", file_id: (await client.beta.files.upload({ file })).id } },
      {
        type: "search_result",
        source: "https://kb.example/1",
        title: "Terms",
        content: [{ type: "text", text: "30 days" }],
        citations: { enabled: true },
      },
    ];
    await answer(content);
    await session.nth("session.status_idle", 2);
    await session.post({ type: "user.message", content: [{ type: "text", text: "More." }] });
    await session.nth("session.status_idle", 3);

    expect(resultIn(server.model.requests[1]).content).toEqual([
      content[0],
      { type: "document", source: { ...inline, data: btoa("%PDF-1.4\nxxx") } },
      ...["title: Sums\n\nTotal: 5", "你", "title: Terms\nsource: https://kb.example/1\n\n30 days"].map((text) => ({
        type: "text",
        text,
      })),
    ]);
    expect(faultsIn(server.model.requests)).toEqual([]);
    expect(await session.events("user.custom_tool_result")).toMatchObject([{ content }]);
  },
);

test("a result with another user's file is refused and can be sent again, and an error says what it leaves out", async () => {
  const { session, answer } = await asked("live");
  const others = await pdf((await server.as({ user: "bob" })).client, "theirs.pdf");
  await expect(answer([others])).rejects.toMatchObject({ status: 404 });
  await answer([{ type: "document", source: inline }], true);
  await session.nth("session.status_idle", 2);
  expect(server.model.requests[1].results).toMatchObject([
    { isError: true, text: expect.stringContaining("document is left out") },
  ]);
});
