import { type Command, Option } from "commander";
import { Api, pathOf } from "./api.ts";
import { command, count, group } from "./flags.ts";
import { type Format, printList, printOne, shortTime } from "./terminal.ts";

const act = (session: string, action: string, body: object = {}): Promise<object> =>
  new Api().post(pathOf("sessions", session, "handoff", action), body);

export function handoffsCommand(): Command {
  const list = command(
    "list",
    "list the conversations that wait for a person, or that one has",
    "tenantry handoffs list --status waiting",
  )
    .addOption(new Option("--status <status>", "only these").choices(["waiting", "taken"]))
    .option("--limit <count>", "how many at most", count, 100)
    .action(async ({ status, limit, ...flags }: Format & { status?: string; limit: number }) =>
      printList<Record<string, string | null>>(
        flags,
        await new Api().list("handoffs", { status }, limit),
        {
          SESSION: (row) => row.session_id,
          FOR: (row) => row.user,
          ROLE: (row) => row.role,
          "TAKEN BY": (row) => row.taken_by,
          REASON: (row) => row.reason,
          "SINCE (UTC)": (row) => shortTime(row.created_at ?? null),
        },
        `No conversations are ${status ?? "waiting or taken"}.`,
      ),
    );
  const take = command("take <session>", "take a conversation from the agent", "tenantry handoffs take sesn_0123")
    .option("--take-over", "even if another person has it")
    .action(async (id: string, { takeOver: take_over, ...flags }: Format & { takeOver?: true }) =>
      printOne(
        flags,
        await act(id, "take", { take_over }),
        `You have ${id}. Read it with: tenantry sessions show ${id}`,
      ),
    );
  const say = command(
    "say <session> <text...>",
    "answer under your own name",
    'tenantry handoffs say sesn_0123 "It ships today."',
  ).action(async (id: string, words: string[], flags: Format) =>
    printOne(flags, await act(id, "messages", { text: words.join(" ") }), "Sent."),
  );
  const back = command(
    "return <session>",
    "give a conversation back to the agent",
    "tenantry handoffs return sesn_0123",
  ).action(async (id: string, flags: Format) => printOne(flags, await act(id, "return"), `The agent has ${id} again.`));
  return group(
    "handoffs",
    "answer a conversation in person",
    ["tenantry handoffs", "tenantry handoffs take sesn_0123"],
    list,
    take,
    say,
    back,
  );
}
