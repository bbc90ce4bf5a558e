import { type Command, Option } from "commander";
import { type Piece, type RecordedRequest, readable, type WholeRequest } from "../clients/recorded-request.ts";
import { Api, pathOf } from "./api.ts";
import { Exit } from "./exit.ts";
import { command } from "./flags.ts";
import { type Format, print, printList, shortTime } from "./terminal.ts";

export function requestsCommand(): Command {
  return command(
    "requests <id> [step]",
    'list what the model was sent, or print one step, by its number or as "last"; for admins',
    "tenantry sessions requests sesn_0123",
    "tenantry sessions requests sesn_0123 last --new",
    "tenantry sessions requests sesn_0123 2 --json > request.json",
  )
    .addOption(new Option("--new", "print only what the step has added or changed").conflicts("json"))
    .action(async (id: string, step: string | undefined, flags: Format & { new?: true }) => {
      if (flags.new && step === undefined) throw new Exit("usage", 'Give --new a step: a number, or "last".');
      const [api, path] = [new Api(), pathOf("sessions", id, "requests")];
      if (step === undefined) return printSteps(flags, await api.list(path));
      const [last] = /^last$/i.test(step.trim()) ? await api.list<RecordedRequest>(path, { order: "desc" }, 1) : [];
      const request = await api.get<WholeRequest>(`${path}/${last?.step ?? pathOf(step)}`);
      print(flags.json ? request.body : describe(request, flags.new));
    });
}

function printSteps(format: Format, steps: RecordedRequest[]): void {
  printList(
    format,
    steps,
    {
      STEP: ({ step }) => step,
      KIND: ({ kind }) => kind,
      MODEL: ({ model }) => model,
      BYTES: ({ bytes, kept }) => (kept ? bytes : `${bytes} (not kept)`),
      "SENT (UTC)": ({ created_at }) => shortTime(created_at),
      THREAD: ({ thread_id }) => thread_id,
      ERROR: ({ error }) => error,
    },
    "This session has made no request while recordRequests was on.",
  );
}

/** Headings start at the margin and all else is indented, so that no message can pass for one. */
function describe({ step, kind, model, bytes, error, changes, body }: WholeRequest, onlyNew = false): string {
  const { prompt, tools, messages } = readable(body);
  const sections = [
    { title: "Prompt", isNew: changes.system, pieces: prompt },
    { title: "Tools", isNew: changes.tools, pieces: tools },
    ...messages.map(({ role, pieces }, index) => ({
      title: `Message ${index + 1}: ${oneLine(role)}`,
      isNew: index >= changes.first_new_message,
      pieces,
    })),
  ];
  return [
    `Step ${step}: ${kind}, ${model}, ${bytes} bytes${error ? `\nIt failed: ${oneLine(error)}` : ""}`,
    ...sections
      .filter(({ isNew, pieces }) => isNew || (!onlyNew && pieces.length > 0))
      .map(({ title, isNew, pieces }) => [title + (isNew ? " (new)" : ""), ...pieces.flatMap(linesOf)].join("\n")),
  ].join("\n\n");
}

function linesOf({ label, text }: Piece): string[] {
  const lines = text ? text.split("\n").map((line) => line && `    ${line}`) : [];
  return label ? [`  ${oneLine(label)}`, ...lines] : lines;
}

const oneLine = (text: string): string => text.replace(/\s+/g, " ");
