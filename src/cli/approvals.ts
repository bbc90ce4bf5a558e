import { isDeepStrictEqual } from "node:util";
import { type Command, Option } from "commander";
import { isSafeNumber } from "lossless-json";
import { editedField } from "../clients/edited-field.ts";
import { Api, pathOf } from "./api.ts";
import { Exit } from "./exit.ts";
import { command, count, group, pair, repeated } from "./flags.ts";
import { type Format, printList, printOne, shortTime } from "./terminal.ts";

export interface Approval {
  id: string;
  status: string;
  tool: string;
  input: Record<string, unknown>;
  requested_by: string;
  reason: string | null;
  rule: string;
  connect?: { url: string; oauth: boolean } | null;
  can_decide: boolean;
  revision: number;
  people: number;
  escalates_at: string | null;
  escalates_to: string[];
  decisions: { user: string; result: string }[];
  editable: string[];
  remember: string[];
  session_id: string;
  edited_input: Record<string, unknown> | null;
  decided_by: string | null;
  deny_message: string | null;
  created_at: string;
  replaces?: { file_path: string; size_bytes?: number } | null;
}

export function editsOf({ input }: Approval, texts: Record<string, string>): Record<string, unknown> {
  try {
    return Object.fromEntries(
      Object.entries(texts).map(([name, text]) => [name, editedField(name, text, input[name], isSafeNumber)]),
    );
  } catch (error) {
    throw new Exit("usage", (error as Error).message);
  }
}

function describe({
  tool,
  requested_by,
  status,
  reason,
  input,
  editable,
  edited_input,
  decided_by,
  deny_message,
  revision,
  people,
  decisions,
  escalates_at,
  escalates_to,
  replaces,
}: Approval): string {
  return [
    `${tool} for ${requested_by}: ${status}${decided_by ? ` by ${decided_by}` : ""}`,
    deny_message ?? reason,
    JSON.stringify(input, null, 2),
    replaces?.size_bytes !== undefined &&
      `${replaces.file_path} exists, and its ${replaces.size_bytes} bytes would be replaced.`,
    people > 1 &&
      `Needs ${people} people. Decided so far: ${decisions.map(({ user, result }) => `${user} (${result})`).join(", ") || "nobody"}`,
    revision > 1 && `An approver has edited this input. It is revision ${revision}.`,
    edited_input && !isDeepStrictEqual(edited_input, input) && `Edited to: ${JSON.stringify(edited_input, null, 2)}`,
    status === "pending" &&
      escalates_at &&
      `Escalates to ${escalates_to.join(" or ")} at ${shortTime(escalates_at)} UTC.`,
    status === "pending" && `Editable: ${editable.join(", ") || "nothing"}`,
  ]
    .filter(Boolean)
    .join("\n");
}

export function approvalsCommand(): Command {
  const list = command("list", "list the approvals that are yours to decide", "tenantry approvals list --status denied")
    .addOption(
      new Option("--status <status>", "which ones")
        .choices(["pending", "allowed", "denied", "expired", "cancelled"])
        .default("pending"),
    )
    .option("--limit <count>", "how many at most", count, 100)
    .action(async (flags: Format & { status: string; limit: number }) =>
      printList<Approval>(
        flags,
        await new Api().list("approvals", { status: flags.status }, flags.limit),
        {
          ID: ({ id }) => id,
          FOR: ({ requested_by }) => requested_by,
          TOOL: ({ tool }) => tool,
          INPUT: ({ input, edited_input }) => (edited_input ? `edited: ${JSON.stringify(edited_input)}` : input),
          ...(flags.status !== "pending" && { BY: ({ decided_by }) => decided_by }),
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
    printOne(flags, approval, describe(approval));
  });
  const allow = command("allow <id>", "let a call run", "tenantry approvals allow sevt_0123 --set amount=300")
    .option("--set <field=value>", "edit a field first; may be repeated", pair)
    .option("--answer <question=answer>", "answer the agent's question; may be repeated", pair)
    .option("--revision <number>", "the revision that you read, once another approver has edited the call", count)
    .addOption(new Option("--remember <scope>", "always allow this much").choices(["input", "suggested", "tool"]))
    .action(
      async (
        id: string,
        {
          set,
          answer: answers,
          remember,
          revision = 1,
          ...flags
        }: Format & { set?: Record<string, string>; answer?: object; remember?: string; revision?: number },
      ) => {
        const [api, path] = [new Api(), pathOf("approvals", id)];
        const asked = await api.get<Approval>(path);
        if (asked.status === "pending" && asked.revision > revision) {
          const now = `Another approver has edited this call to ${JSON.stringify(asked.input)}.`;
          throw new Exit("failed", `${now} To allow that, add --revision ${asked.revision}.`);
        }
        const input = set && editsOf(asked, set);
        // A server of an earlier release has no revisions.
        const decision = { result: "allow", input, answers, remember, revision: asked.revision && revision };
        const approval = await api.post<Approval>(path, decision);
        const missing =
          approval.status === "pending" && ` It needs ${approval.people - approval.decisions.length} more.`;
        printOne(flags, approval, `Allowed ${id}.${missing || ""}`);
      },
    );
  const deny = command("deny <id>", "refuse a call", 'tenantry approvals deny sevt_0123 --message "Too much."')
    .option("--message <text>", "the reason, which the agent and the session's user will read")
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
  const withdraw = command(
    "withdraw <id>",
    "take back your own request",
    "tenantry approvals withdraw sevt_0123",
  ).action(async (id: string, flags: Format) =>
    printOne(flags, await new Api().post(pathOf("approvals", id, "withdraw"), {}), `Withdrew ${id}.`),
  );
  const reassign = command(
    "reassign <id>",
    "give it to other roles, as an admin",
    "tenantry approvals reassign sevt_0123 --role director",
  )
    .requiredOption("--role <role>", "who decides from now on; may be repeated", repeated)
    .action(async (id: string, { role: roles, ...flags }: Format & { role: string[] }) =>
      printOne(
        flags,
        await new Api().post(pathOf("approvals", id, "reassign"), { roles }),
        `Gave ${id} to ${roles.join(" or ")}.`,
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
    withdraw,
    reassign,
  );
}
