import type { BetaManagedAgentsSession } from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import { type Command, Option } from "commander";
import { type LastOutcome, OUTCOME_NAMES } from "../clients/outcomes.ts";
import { Api, pathOf } from "./api.ts";
import { describeEvent, type SessionEvent } from "./events.ts";
import { command, count, group } from "./flags.ts";
import { requestsCommand } from "./requests.ts";
import { type Format, printList, printOne, shortTime } from "./terminal.ts";

type Session = BetaManagedAgentsSession & { user: string; last_outcome: LastOutcome | null };

interface Filters extends Format {
  agent?: string;
  status?: string;
  outcome?: string[];
  search?: string;
  archived?: true;
  limit: number;
}

export function sessionsCommand(): Command {
  const list = command(
    "list",
    "list sessions, newest first",
    "tenantry sessions list --agent support --outcome failed tool_failed",
  )
    .option("--agent <id>", "only this agent's")
    .addOption(
      new Option("--status <status>", "only those in this state").choices([
        "idle",
        "running",
        "rescheduling",
        "terminated",
      ]),
    )
    .addOption(new Option("--outcome <outcomes...>", "only those with one of these as the last").choices(OUTCOME_NAMES))
    .option("--search <words>", "only those with each word in the title or a message")
    .option("--archived", "include archived ones")
    .option("--limit <count>", "how many at most", count, 20)
    .action(async (flags: Filters) =>
      printList<Session>(
        flags,
        await new Api().list(
          "sessions",
          {
            agent_id: flags.agent,
            statuses: flags.status,
            last_outcomes: flags.outcome,
            search: flags.search,
            include_archived: flags.archived && "true",
          },
          flags.limit,
        ),
        {
          ID: ({ id }) => id,
          USER: ({ user }) => user,
          AGENT: ({ agent }) => agent.name,
          STATUS: ({ status, archived_at }) => (archived_at ? "archived" : status),
          OUTCOME: ({ last_outcome }) => last_outcome,
          USD: ({ usage }) => (Number(usage.list_cost?.amount) / 100).toFixed(2),
          "CREATED (UTC)": ({ created_at }) => shortTime(created_at),
          TITLE: ({ title }) => title,
        },
        "There are no such sessions.",
      ),
    );
  const show = command(
    "show <id>",
    "print a session's conversation; with --json, all its events",
    "tenantry sessions show sesn_0123",
  ).action(async (id: string, flags: Format) => {
    const events = await new Api().list<SessionEvent>(pathOf("sessions", id, "events"));
    printOne(flags, events, events.flatMap((event) => describeEvent(event) ?? []).join("\n"));
  });
  const act = (
    name: string,
    description: string,
    work: (api: Api, path: string) => Promise<unknown>,
    done: string,
  ): Command =>
    command(`${name} <id>`, description, `tenantry sessions ${name} sesn_0123`).action(
      async (id: string, flags: Format) => {
        const answer = (await work(new Api(), pathOf("sessions", id))) as { id: string };
        printOne(flags, answer, done ? `${done} ${id}.` : answer.id);
      },
    );
  return group(
    "sessions",
    "look at and manage sessions",
    ["tenantry sessions list"],
    list,
    show,
    requestsCommand(),
    act(
      "interrupt",
      "stop its turn",
      (api, path) => api.post(`${path}/events`, { events: [{ type: "user.interrupt" }] }),
      "Interrupted",
    ),
    act("fork", "copy it, and print the new session's id", (api, path) => api.post(`${path}/fork`), ""),
    act("archive", "make it read-only", (api, path) => api.post(`${path}/archive`), "Archived"),
    act("delete", "delete it with its files", (api, path) => api.delete(path), "Deleted"),
  );
}
