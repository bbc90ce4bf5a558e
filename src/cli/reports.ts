import { type Command, Option } from "commander";
import type { MonthlyBudget } from "../sessions/spend/monthly-budgets.ts";
import type { UsageRow } from "../tenants/usage.ts";
import { Api, pathOf, type Query } from "./api.ts";
import { EXIT } from "./exit.ts";
import { command, count, csvOption, group, time } from "./flags.ts";
import { printStorage } from "./storage.ts";
import { type Format, printList, printOne, shortTime } from "./terminal.ts";

interface Period extends Format {
  since?: string;
  until?: string;
}

const TABLE_ROWS = 50;

const withPeriod = (made: Command): Command =>
  made
    .addOption(csvOption())
    .option("--since <day>", "from this day or time on", time)
    .option("--until <day>", "before this day or time", time);

const periodOf = ({ since, until }: Period): Query => ({ "created_at[gte]": since, "created_at[lt]": until });

const TENANT_HELP = "whose log, for the operator; the log records that it was read";

/** The server, and the path of the log there. */
const logOf = (tenant: string | undefined): [Api, string] =>
  tenant === undefined ? [new Api(), "audit"] : [new Api("operator"), pathOf("tenants", tenant, "audit")];

type Filters = Partial<Record<"tenant" | "session" | "action" | "actor" | "tool", string>> & { limit?: number };

export function auditCommand(): Command {
  const list = withPeriod(
    command(
      "list",
      "list audit records, newest first",
      "tenantry audit list --tool refund --since 2026-01-01 --csv > audit.csv",
    ),
  )
    .option("--tenant <id>", TENANT_HELP)
    .option("--session <id>", "only this session's")
    .option("--action <action>", "such as call.finished")
    .option("--actor <user>", "only this user's")
    .option("--tool <name>", "only this tool's")
    .option("--limit <count>", `how many at most (default: ${TABLE_ROWS} in a table, otherwise all)`, count)
    .action(async (flags: Period & Filters) => {
      const {
        session: session_id,
        action,
        actor,
        tool,
        limit = flags.json || flags.csv ? undefined : TABLE_ROWS,
      } = flags;
      const [api, path] = logOf(flags.tenant);
      printList<Record<string, string | null>>(
        flags,
        await api.list(path, { session_id, action, actor, tool, ...periodOf(flags) }, limit),
        {
          SEQ: (row) => row.seq,
          "AT (UTC)": (row) => shortTime(row.at ?? null),
          ACTOR: (row) => row.actor,
          ACTION: (row) => row.action,
          RESULT: (row) => row.verdict ?? row.outcome ?? row.result,
          RULE: (row) => row.rule,
          TOOL: (row) => row.tool,
          INPUT: (row) => row.input,
        },
        "No record matches.",
      );
    });
  const verify = command(
    "verify",
    "check the chain of hashes; exits with 1 if it is broken",
    "tenantry audit verify --head $(cat last-head)",
  )
    .option("--tenant <id>", TENANT_HELP)
    .option("--head <head>", "the head from an earlier check, to detect a cut-off end too")
    .action(async (flags: Format & { tenant?: string; head?: string }) => {
      const [api, path] = logOf(flags.tenant);
      const answer = await api.get<{
        records: number;
        head: string;
        problem: { seq: number; reason: string } | null;
      }>(`${path}/verify`, { head: flags.head?.trim() });
      const { records, head, problem } = answer;
      printOne(
        flags,
        answer,
        problem
          ? `Record ${problem.seq} is ${problem.reason}.`
          : `All ${records} records are intact. The head is ${head}`,
      );
      if (problem) process.exitCode = EXIT.failed;
    });
  return group(
    "audit",
    "read and verify the audit log, as a tenant's admin or the operator",
    ["tenantry audit", "tenantry audit verify", "tenantry audit list --tenant acme"],
    list,
    verify,
  );
}

function printBudgets(format: Format, budgets: MonthlyBudget[]): void {
  printList(
    format,
    budgets,
    {
      TENANT: (row) => row.tenant,
      MONTH: (row) => row.month,
      "USD/MONTH": (row) => row.usd_per_month,
      SPENT: (row) => row.spent_usd.toFixed(4),
      LEFT: (row) => row.left_usd?.toFixed(4),
      "STOPPED SESSIONS": (row) => row.stopped_sessions,
    },
    "There are no tenants.",
  );
}

export function usageCommand(): Command {
  return withPeriod(
    command("usage", "add up tokens and cost", "tenantry usage --group-by user,model --since 2026-01-01"),
  )
    .option(
      "--group-by <groups>",
      "tenant, user, agent, model, session, revision or day, or several with commas",
      "tenant",
    )
    .addOption(
      new Option("--budget", "show what is left of this month's budget instead").conflicts([
        "since",
        "until",
        "groupBy",
      ]),
    )
    .addOption(
      new Option("--storage", "show what is stored, and the quota, instead").conflicts([
        "since",
        "until",
        "groupBy",
        "budget",
      ]),
    )
    .action(async (flags: Period & { groupBy: string; budget?: true; storage?: true }) => {
      const api = new Api(process.env.TENANTRY_KEY?.trim() ? "user" : "operator");
      if (flags.storage) return printStorage(flags, await api.list("storage"));
      if (flags.budget) return printBudgets(flags, await api.list("budgets"));
      const rows = await api.list<UsageRow>("usage", {
        group_by: flags.groupBy.toLowerCase().replace(/\s/g, ""),
        ...periodOf(flags),
      });
      const groups = (["tenant", "user", "agent", "model", "session", "revision", "day"] as const).filter(
        (name) => rows[0]?.[name] !== undefined,
      );
      printList(
        flags,
        rows,
        {
          ...Object.fromEntries(groups.map((name) => [name.toUpperCase(), (row: UsageRow) => row[name]])),
          ...(rows.some((row) => row.tenant_deleted) && {
            TENANT: (row: UsageRow) => `${row.tenant}${row.tenant_deleted ? " (deleted)" : ""}`,
          }),
          REQUESTS: (row) => row.requests,
          INPUT: (row) => row.input_tokens,
          OUTPUT: (row) => row.output_tokens,
          "CACHE READ": (row) => row.cache_read_input_tokens,
          "CACHE WRITE": (row) => row.cache_creation_input_tokens,
          USD: (row) =>
            `${row.cost_usd.toFixed(4)}${row.unpriced_requests ? ` and ${row.unpriced_requests} requests with no price` : ""}`,
        },
        "Nothing was used.",
      );
    });
}
