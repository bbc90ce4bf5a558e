import { type Command, Option } from "commander";
import { Api, pathOf } from "./api.ts";
import { command, count, csvOption, group } from "./flags.ts";
import { type Format, printList, printOne, shortTime } from "./terminal.ts";

export function unknownCallsCommand(): Command {
  const list = command("list", "list the calls that were cut off", "tenantry unknown-calls list --tool refund")
    .addOption(csvOption())
    .addOption(new Option("--status <status>", "which ones").choices(["open", "resolved"]).default("open"))
    .option("--tool <name>", "only this tool's")
    .option("--limit <count>", "how many at most", count, 100)
    .action(async ({ status, tool, limit, ...flags }: Format & { status: string; tool?: string; limit: number }) =>
      printList<Record<string, string | null>>(
        flags,
        await new Api().list("unknown_calls", { status, tool }, limit),
        {
          ID: (row) => row.id,
          FOR: (row) => row.user,
          TOOL: (row) => row.tool,
          INPUT: (row) => row.input,
          ...(status === "resolved" && { OUTCOME: (row) => row.outcome, BY: (row) => row.resolved_by }),
          "STARTED (UTC)": (row) => shortTime(row.started_at ?? null),
        },
        `No calls are ${status}.`,
      ),
    );
  const example = "tenantry unknown-calls resolve call_0123 --outcome failed";
  const resolve = command("resolve <id>", "record what really happened, once", example)
    .addOption(
      new Option("--outcome <outcome>", "failed gives its amounts back")
        .choices(["succeeded", "failed"])
        .makeOptionMandatory(),
    )
    .option("--note <text>", "which the agent is told, and the session's user can read")
    .action(async (id: string, { outcome, note, ...flags }: Format & { outcome: string; note?: string }) =>
      printOne(
        flags,
        await new Api().post(pathOf("unknown_calls", id), { outcome, note }),
        `Recorded that ${id} ${outcome}.`,
      ),
    );
  return group(
    "unknown-calls",
    "find out what became of calls that were cut off, as a tenant's admin",
    ["tenantry unknown-calls", example],
    list,
    resolve,
  );
}
