import { expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../src/index.ts";
import { asleep, confirm, inProcess, message, openSession } from "./support/index.ts";

const TICKET = 1234567890123456789n;
const ran = [];
const tool = (approval) =>
  defineTool({
    description: "Closes a ticket.",
    input: z.object({ ticket: z.any() }),
    approval,
    run: ({ ticket }) => ran.push(ticket),
  });

test("a call with a number that would be rounded neither runs nor is put to an approver, and the model learns why", async () => {
  const tools = { close: tool(undefined), ask: tool({}) };
  const server = await inProcess({ agents: { agent: { model: "claude-sonnet-5-6", tools, sleepAfter: "50ms" } } });
  const call = (name, ticket) => ({ tool: name, input: { ticket } });
  server.model.script([
    // The last two are judged by a process that gets the step from the journal.
    {
      calls: [
        call("close", TICKET),
        call("ask", String(TICKET)),
        call("ask", TICKET),
        call("close", [{ id: -TICKET }]),
      ],
    },
    "Done.",
  ]);
  const session = await openSession((await server.as()).client, "agent");
  await session.post(message("Close it"));
  const [asked] = await session.waiting();
  await asleep(server.databaseUrl, session.id);
  await session.post(confirm(asked));
  expect((await session.nth("session.status_idle", 2)).stop_reason.type).toBe("end_turn");

  expect(ran).toEqual([String(TICKET)]);
  const why = expect.stringMatching(/Not run: .*1234567890123456789 would have reached the tool changed/);
  expect(server.model.requests[1].results).toMatchObject([
    { text: why },
    { isError: false },
    { text: why },
    { text: why },
  ]);
  expect(JSON.stringify(await session.events())).not.toContain("6800");
});
