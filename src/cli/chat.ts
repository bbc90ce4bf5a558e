import { createInterface } from "node:readline";
import { Command } from "commander";
import { Api, ApiError, pathOf } from "./api.ts";
import type { Approval } from "./approvals.ts";
import { type Ask, askInTerminal } from "./ask-in-terminal.ts";
import { chooseSession, type SessionFlags, withSessionFlags } from "./choose-session.ts";
import { describeEvent, sendAndFollow, textIn } from "./events.ts";
import { Exit } from "./exit.ts";
import { withExamples } from "./flags.ts";
import { print, printJson, safe, tell } from "./terminal.ts";

class EndOfInput extends Error {}

export function chatCommand(): Command {
  const chat = withSessionFlags(
    new Command("chat").description("talk to an agent; Ctrl-C stops its turn, and Ctrl-D leaves"),
  );
  return withExamples(chat, "tenantry chat --agent support").action(act);
}

async function act(flags: SessionFlags): Promise<void> {
  const api = new Api();
  const id = await chooseSession(api, flags);
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const lines = terminal[Symbol.asyncIterator]();
  let [asking, open] = [false, true];
  terminal.once("close", () => {
    open = false;
  });
  terminal.on("SIGINT", () =>
    asking
      ? terminal.close()
      : void api
          .post(pathOf("sessions", id, "events"), { events: [{ type: "user.interrupt" }] })
          .catch(({ message }: Error) => tell(message)),
  );
  const ask: Ask = async (prompt) => {
    asking = true;
    terminal.setPrompt(safe(prompt));
    if (open) terminal.prompt();
    else print(prompt);
    const { done, value } = await lines.next();
    asking = false;
    if (done) throw new EndOfInput();
    return value;
  };

  try {
    for (;;) {
      const text = await ask("> ");
      if (text.trim() && !(await turn(api, id, text, ask))) return;
    }
  } catch (error) {
    if (!(error instanceof EndOfInput)) throw error;
    tell(`\nTo go on: tenantry chat --session ${id}`);
  } finally {
    terminal.close();
  }
}

/** False if the session has ended. */
async function turn(api: Api, id: string, text: string, ask: Ask): Promise<boolean> {
  let written = "";
  for await (const event of sendAndFollow(api, id, [{ type: "text", text }])) {
    if (event.type === "event_delta" && event.delta.type === "content_delta") {
      written += event.delta.content.text;
      process.stdout.write(safe(event.delta.content.text));
    } else if (event.type === "agent.message") {
      const whole = textIn(event.content);
      print(whole.startsWith(written) ? whole.slice(written.length) : `\n${whole}`);
      written = "";
    } else if (event.type === "session.status_idle") {
      const { stop_reason: stop, output } = event;
      if (output !== undefined) printJson(output);
      if (stop.type === "requires_action") await decide(api, stop.event_ids[0] as string, ask);
      else if (stop.type === "budget_reached") print("The budget is used up. Waiting for it to be raised…");
      else break;
    } else {
      const line = describeEvent(event);
      if (line) print(line);
    }
  }
  return (await api.get<{ status: string }>(pathOf("sessions", id))).status !== "terminated";
}

async function decide(api: Api, id: string, ask: Ask): Promise<void> {
  const path = pathOf("approvals", id);
  const approval = await api.get<Approval>(path).catch((error: unknown) => {
    if (!(error instanceof ApiError && [403, 404].includes(error.status))) throw error;
  });
  if (!approval?.can_decide)
    return approval && approval.status !== "pending" ? undefined : print(`Waiting for someone else to decide ${id}…`);
  for (;;) {
    try {
      return void (await api.post(path, await askInTerminal(approval, ask)));
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof Exit)) throw error;
      tell(error.message);
      if (error instanceof ApiError && error.status === 409) return;
    }
  }
}
