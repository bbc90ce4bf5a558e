import { type Command, Option } from "commander";
import { Api, pathOf } from "./api.ts";
import { Exit } from "./exit.ts";
import { command, group, number, pair } from "./flags.ts";
import { type Format, printList, printOne, shortTime } from "./terminal.ts";

export interface Approval {
  id: string;
  status: string;
  tool: string;
  input: Record<string, unknown>;
  requested_by: string;
  reason: string | null;
  rule: string;
  can_decide: boolean;
  editable: string[];
  remember: string[];
  created_at: string;
}

/** Reads each edited field as the kind of value that it was. */
export function editsOf({ input }: Approval, texts: Record<string, string>): Record<string, unknown> {
  const read = (name: string, text: string): unknown => {
    try {
      return typeof input[name] === "string" ? text : JSON.parse(text.normalize("NFKC"));
    } catch {
      if (input[name] === undefined) return text;
      throw new Exit(
        "usage",
        `${name}: Give ${typeof input[name] === "number" ? "a number such as 1200.50, with no comma or symbol" : "JSON"}.`,
      );
    }
  };
  return Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, read(name, text)]));
}

export function approvalsCommand(): Command {
  const list = command("list", "list the approvals that are yours to decide", "tenantry approvals list --status denied")
    .addOption(
      new Option("--status <status>", "which ones")
        .choices(["pending", "allowed", "denied", "expired", "cancelled"])
        .default("pending"),
    )
    .option("--limit <count>", "how many at most", number, 100)
    .action(async (flags: Format & { status: string; limit: number }) =>
      printList<Approval>(
        flags,
        await new Api().list("approvals", { status: flags.status }, flags.limit),
        {
          ID: ({ id }) => id,
          FOR: ({ requested_by }) => requested_by,
          TOOL: ({ tool }) => tool,
          INPUT: ({ input }) => input,
          "ASKED (UTC)": ({ created_at }) => shortTime(created_at),
        },
        `No approvals are ${flags.status}.`,
      ),
    );
  const show = command(
    "show <id>",
    "print an approval with its whole input",
    "tenantry approvals show sevt_0123",
  ).action(async (id: string, flags: Format) => {
    const approval = await new Api().get<Approval>(pathOf("approvals", id));
    const { tool, requested_by, status, reason, input, editable } = approval;
    printOne(
      flags,
      approval,
      `${tool} for ${requested_by}: ${status}\n${reason}\n${JSON.stringify(input, null, 2)}\nEditable: ${editable.join(", ") || "nothing"}`,
    );
  });
  const allow = command("allow <id>", "let a call run", "tenantry approvals allow sevt_0123 --set amount=300")
    .option("--set <field=value>", "edit a field first; may be repeated", pair)
    .option("--answer <question=answer>", "answer the agent's question; may be repeated", pair)
    .addOption(new Option("--remember <scope>", "always allow this much").choices(["input", "suggested", "tool"]))
    .action(
      async (
        id: string,
        {
          set,
          answer: answers,
          remember,
          ...flags
        }: Format & { set?: Record<string, string>; answer?: object; remember?: string },
      ) => {
        const [api, path] = [new Api(), pathOf("approvals", id)];
        const input = set && editsOf(await api.get(path), set);
        printOne(flags, await api.post(path, { result: "allow", input, answers, remember }), `Allowed ${id}.`);
      },
    );
  const deny = command("deny <id>", "refuse a call", 'tenantry approvals deny sevt_0123 --message "Too much."')
    .option("--message <text>", "the reason, which the agent is told")
    .option("--interrupt", "also end the turn")
    .action(
      async (
        id: string,
        { message: deny_message, interrupt, ...flags }: Format & { message?: string; interrupt?: true },
      ) =>
        printOne(
          flags,
          await new Api().post(pathOf("approvals", id), { result: "deny", deny_message, interrupt }),
          `Denied ${id}.`,
        ),
    );
  return group(
    "approvals",
    "see and decide approvals",
    ["tenantry approvals", "tenantry approvals allow sevt_0123"],
    list,
    show,
    allow,
    deny,
  );
}
