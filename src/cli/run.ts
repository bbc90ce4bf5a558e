import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";
import { Command, Option } from "commander";
import { textIn } from "../clients/content.ts";
import { isWait } from "../clients/standing.ts";
import { noteIn, refusalIn } from "../clients/status-text.ts";
import { Api } from "./api.ts";
import { chooseSession, type SessionFlags, withSessionFlags } from "./choose-session.ts";
import type { SessionEvent } from "./events.ts";
import { Exit } from "./exit.ts";
import { repeated, withExamples } from "./flags.ts";
import { followTurns } from "./follow.ts";
import { progressLine } from "./progress.ts";
import { print, printJson, safe } from "./terminal.ts";
import { describeWait } from "./waits.ts";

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

async function readInput(): Promise<string> {
  const bytes = await buffer(process.stdin);
  if (!isUtf8(bytes) || bytes.includes(0))
    throw new Exit("usage", "Standard input is not UTF-8 text. Save it as UTF-8.");
  return new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");
}

async function upload(api: Api, path: string): Promise<object> {
  const bytes = await readFile(path).catch(({ message }: Error) =>
    Promise.reject(new Exit("usage", `${path} cannot be read (${message}). Name a file.`)),
  );
  const form = new FormData();
  form.set("file", new Blob([bytes]), basename(path));
  const { id: file_id, mime_type } = await api.post<{ id: string; mime_type: string }>("files", form);
  return { type: mime_type.startsWith("image/") ? "image" : "document", source: { type: "file", file_id } };
}

async function contentOf(api: Api, words: string[], files: string[]): Promise<object[]> {
  const reads = words.includes("-") || (words.length === 0 && !process.stdin.isTTY);
  const texts = [words.filter((word) => word !== "-").join(" "), reads ? await readInput() : ""].filter((text) =>
    text.trim(),
  );
  if (texts.length + files.length === 0)
    throw new Exit("usage", "There is no message. Give it as an argument, or on standard input.");
  return [
    ...(await Promise.all(files.map((path) => upload(api, path)))),
    ...texts.map((text) => ({ type: "text", text })),
  ];
}

async function act(words: string[], { outputFormat: format, file = [], wait, ...flags }: Flags): Promise<void> {
  const api = new Api();
  const content = await contentOf(api, words, file);
  const session_id = await chooseSession(api, flags);
  const line = progressLine();
  const messages: string[] = [];
  let [idle, error, usage, stoppedBy, queued]: [Idle?, string?, object?, string?, boolean?] = [];
  for await (const { event, earlier } of followTurns(api, session_id, content)) {
    if (event.type === "session.status_idle") [idle, queued] = [event, earlier];
    if (format === "stream-json" && !earlier) print(JSON.stringify(event));
    else if ("name" in event) line.show(safe(`Calling ${event.name}…`));
    else if (noteIn(event)) line.show(safe(noteIn(event)));
    if (isWait(event) && !wait) break;
    if (earlier) continue;
    if (event.type === "agent.message") messages.push(textIn(event.content));
    else if (event.type === "session.error") error = event.error.message;
    else if (event.type === "session.usage") usage = event.usage;
    else if (event.type === "user.interrupt" && !event.session_thread_id) stoppedBy = event.actor;
  }
  line.clear();

  const { stop_reason: stop, output } = idle as Idle;
  const failures: Record<string, string | undefined> = {
    retries_exhausted: error,
    refusal: refusalIn(idle as Idle),
    end_turn: stoppedBy && `The turn was stopped by ${stoppedBy}.`,
  };
  const failure = failures[stop.type];
  if (format === "json")
    printJson({ session_id, text: messages.join("\n\n"), output, stop_reason: stop, error: failure, usage });
  else if (format === "text" && output !== undefined) printJson(output);
  else if (format === "text" && messages.length > 0) print(messages.join("\n\n"));
  if (failure) throw new Error(failure);
  const subject = `${queued ? "The message is queued behind another. " : ""}Session ${session_id}`;
  if (stop.type === "budget_reached")
    throw new Exit("waiting", `${subject} has reached its budget. It goes on when that is raised.`);
  if (stop.type === "requires_action")
    throw new Exit("waiting", `${subject} ${await describeWait(api, stop.event_ids[0] as string)}`);
}
