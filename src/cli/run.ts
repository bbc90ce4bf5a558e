import { openAsBlob } from "node:fs";
import { basename } from "node:path";
import { text } from "node:stream/consumers";
import { Command, Option } from "commander";
import { Api } from "./api.ts";
import { chooseSession, type SessionFlags, withSessionFlags } from "./choose-session.ts";
import { type SessionEvent, sendAndFollow, textIn } from "./events.ts";
import { Exit } from "./exit.ts";
import { repeated, withExamples } from "./flags.ts";
import { progressLine } from "./progress.ts";
import { print, printJson, safe } from "./terminal.ts";

interface Flags extends SessionFlags {
  outputFormat: "text" | "json" | "stream-json";
  json?: true;
  file?: string[];
  wait?: true;
}

type Idle = Extract<SessionEvent, { type: "session.status_idle" }>;

export function runCommand(): Command {
  const run = withSessionFlags(new Command("run").description("send one message, and print the answer"))
    .argument("[prompt...]", 'the message; with none, or with "-" among its words, standard input is added')
    .addOption(
      new Option("--output-format <format>", "stream-json prints each event on a line")
        .choices(["text", "json", "stream-json"])
        .default("text"),
    )
    .addOption(new Option("--json", "the same as --output-format json").implies({ outputFormat: "json" }))
    .option("--file <path>", "show the model an image, a PDF or a text file; may be repeated", repeated)
    .option("--wait", "wait for approvals and budgets, instead of exiting with 3");
  return withExamples(
    run,
    'tenantry run "Where is order A-1001?"',
    'git diff | tenantry run --json "Review this:" -',
  ).action(act);
}

async function contentOf(api: Api, words: string[], files: string[]): Promise<object[]> {
  const reads = words.includes("-") || (words.length === 0 && !process.stdin.isTTY);
  const texts = [words.filter((word) => word !== "-").join(" "), reads ? await text(process.stdin) : ""].filter(
    (given) => given.trim(),
  );
  if (texts.length + files.length === 0)
    throw new Exit("usage", "There is no message. Give it as an argument, or on standard input.");
  if (texts.some((given) => given.includes("\0")))
    throw new Exit("usage", "Standard input is not UTF-8 text. Save it as UTF-8, or attach it with --file.");
  const blocks: object[] = [];
  for (const path of files) {
    const form = new FormData();
    form.set(
      "file",
      await openAsBlob(path).catch(() => Promise.reject(new Exit("usage", `${path} cannot be read. Check the path.`))),
      basename(path),
    );
    const { id: file_id, mime_type } = await api.post<{ id: string; mime_type: string }>("files", form);
    blocks.push({ type: mime_type.startsWith("image/") ? "image" : "document", source: { type: "file", file_id } });
  }
  return [...blocks, ...texts.map((given) => ({ type: "text", text: given.replaceAll("\r\n", "\n") }))];
}

async function act(words: string[], { outputFormat: format, file = [], wait, ...flags }: Flags): Promise<void> {
  const api = new Api();
  const content = await contentOf(api, words, file);
  const session_id = await chooseSession(api, flags);
  const line = progressLine();
  const messages: string[] = [];
  let [idle, error, usage]: [Idle?, string?, object?] = [];
  for await (const event of sendAndFollow(api, session_id, content)) {
    if (format === "stream-json") print(JSON.stringify(event));
    else if ("name" in event) line.show(safe(`Calling ${event.name}…`));
    if (event.type === "agent.message") messages.push(textIn(event.content));
    else if (event.type === "session.error") error = event.error.message;
    else if (event.type === "session.usage") usage = event.usage;
    else if (
      event.type === "session.status_idle" &&
      !(wait && ["requires_action", "budget_reached"].includes(event.stop_reason.type))
    )
      idle = event;
    if (idle) break;
  }
  line.clear();

  const { stop_reason: stop, output } = idle as Idle;
  const failure =
    stop.type === "retries_exhausted" ? error : stop.type === "refusal" ? "The model declined to answer." : undefined;
  if (format === "json")
    printJson({ session_id, text: messages.join("\n\n"), output, stop_reason: stop, error: failure, usage });
  else if (format === "text" && output !== undefined) printJson(output);
  else if (format === "text" && messages.length > 0) print(messages.join("\n\n"));
  if (failure) throw new Error(failure);
  if (stop.type === "budget_reached")
    throw new Exit("waiting", `Session ${session_id} has reached its budget. It goes on when that is raised.`);
  if (stop.type === "requires_action")
    throw new Exit(
      "waiting",
      `Session ${session_id} is waiting. An approver can run: tenantry approvals allow ${stop.event_ids[0]}`,
    );
}
