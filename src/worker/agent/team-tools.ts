import { z } from "zod";
import type { ToolCall } from "../../config/define.ts";
import { compileInput } from "../../config/tool-input.ts";
import type { Database } from "../../db/database.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import { findEventSeq } from "../../sessions/log/list-events.ts";
import { listMembers } from "../../sessions/manage/teams.ts";
import { sendEvents } from "../../sessions/messages/send-events.ts";
import { lockSession } from "../../sessions/session.ts";
import { configTool } from "../../tools/config-tool.ts";
import type { Tool } from "../../tools/tool.ts";

const TIMEOUT_MS = 30_000;
const message = z.object({
  to: z.string().describe("A teammate's id, title or agent."),
  text: z.string().min(1).max(100_000),
});

/** The tools with which a session of a team reaches the others. */
export function teamTools(db: Database, { session: self }: Lease): Tool[] {
  const teammates = async (): ReturnType<typeof listMembers> =>
    (await listMembers(db.queries, self.team_key as string)).filter(({ id }) => id !== self.id);

  const send = async ({ to, text }: z.output<typeof message>, call: ToolCall): Promise<string> => {
    const all = await teammates();
    const [teammate, rival] = all.filter(({ id, title, agent_id }) => [id, title, agent_id].includes(to));
    if (!teammate || rival) throw new Error(`Name exactly one teammate. They are: ${JSON.stringify(all)}`);
    // The call's id names the event, which is what makes a repeat harmless.
    const id = call.id.replace("call", "sevt");
    const content = [{ type: "text", text: `From your teammate ${self.agent_id} (${self.id}):\n${text}` } as const];
    await db.transaction(async (tx) => {
      const sender = (await tx.selectFrom("sessions").select("turn").where("id", "=", self.id).executeTakeFirst())?.turn
        ?.sender;
      const target = await lockSession(tx, self.tenant_id, teammate.id);
      if (!target || !sender) throw new Error("That teammate has gone.");
      if (await findEventSeq(tx, target.id, id)) return;
      await sendEvents(tx, db.boss, target, sender, [{ type: "user.message", content, from_session_id: self.id }], {
        id,
      });
    });
    return "Sent. Any answer will come as a message, after your turn has ended.";
  };

  return [
    configTool("list_teammates", {
      description: "List the other sessions of your team.",
      input: compileInput(z.object({})),
      effect: "none",
      timeoutMs: TIMEOUT_MS,
      run: teammates,
    }),
    configTool("message_teammate", {
      description: "Send a teammate a message, which starts a turn there.",
      input: compileInput(message),
      effect: "idempotent",
      timeoutMs: TIMEOUT_MS,
      run: (input, call) => send(input as z.output<typeof message>, call),
    }),
  ].map((tool) => ({ ...tool, server: "team" }));
}
