import { Command } from "commander";
import { textIn } from "../clients/content.ts";
import { refusalIn } from "../clients/status-text.ts";
import { AnswerPrinter } from "./answer-printer.ts";
import { Api, ApiError, pathOf } from "./api.ts";
import { type Ask, askInTerminal } from "./ask-in-terminal.ts";
import { chooseSession, type SessionFlags, withSessionFlags } from "./choose-session.ts";
import { describeEvent, type SessionEvent } from "./events.ts";
import { Exit } from "./exit.ts";
import { withExamples } from "./flags.ts";
import { followTurns } from "./follow.ts";
import { EndOfInput, Prompter } from "./prompter.ts";
import { print, printJson, tell } from "./terminal.ts";
import { awaited, CLIENT_WAIT, describeWait } from "./waits.ts";

export function chatCommand(): Command {
  const chat = withSessionFlags(
    new Command("chat").description("talk to an agent; Ctrl-C stops its turn, and Ctrl-D leaves"),
  );
  return withExamples(chat, "tenantry chat --agent support").action(act);
}

async function act(flags: SessionFlags): Promise<void> {
  const api = new Api();
  const id = await chooseSession(api, flags);
  const report = ({ message }: Error): void => tell(message);
  const prompter = new Prompter(() =>
    api.post(pathOf("sessions", id, "events"), { events: [{ type: "user.interrupt" }] }).catch(report),
  );
  try {
    let heardUpTo = flags.session && (await show(api, id, prompter.answer));
    for (;;) {
      const text = await prompter.message();
      try {
        heardUpTo &&= await showMissed(api, id, heardUpTo);
        if (text.trim()) heardUpTo = await show(api, id, prompter.answer, [{ type: "text", text }]);
      } catch (error) {
        // A person can try again. A script's next line would be out of place.
        if (error instanceof EndOfInput || !process.stdin.isTTY) throw error;
        report(error as Error);
      }
    }
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 404)) tell(`\nTo go on: tenantry chat --session ${id}`);
    if (!(error instanceof EndOfInput)) throw error;
  } finally {
    prompter.close();
  }
}

/** Prints what the agent or a person has said unasked since a time, and gives the time of the last of it. */
async function showMissed(api: Api, id: string, since: string): Promise<string> {
  const query = { "types[]": ["agent.message", "session.updated"], "created_at[gt]": since };
  const missed = await api.list<SessionEvent & { processed_at: string }>(pathOf("sessions", id, "events"), query);
  for (const line of missed.flatMap((event) => describeEvent(event) ?? [])) print(line);
  return missed.at(-1)?.processed_at ?? since;
}

/** Gives the time at which the session last went idle, if it did. */
async function show(api: Api, id: string, ask: Ask, content?: object[]): Promise<string | undefined> {
  const answer = new AnswerPrinter();
  let idleAt: string | undefined;
  for await (const { event } of followTurns(api, id, content)) {
    if (event.type === "event_delta" && event.delta.type === "content_delta") {
      answer.preview(event.event_id, event.delta.content.text);
    } else if (event.type === "agent.message" && !("person" in event)) {
      answer.message(event.id, textIn(event.content));
    } else if (
      event.type === "session.status_rescheduled" ||
      (event.type === "span.model_request_end" && event.is_error)
    ) {
      answer.abandon();
    } else if (event.type === "session.status_idle") {
      answer.endLine();
      idleAt = event.processed_at;
      const { stop_reason: stop, output } = event;
      const refusal = refusalIn(event);
      if (refusal) tell(refusal);
      if (output !== undefined) printJson(output);
      if (stop.type === "requires_action") await decide(api, stop.event_ids[0] as string, ask);
      else if (stop.type === "budget_reached") print("The budget is used up. Waiting for it to be raised…");
    } else {
      const line = describeEvent(event);
      if (!line) continue;
      answer.endLine();
      const retries = event.type === "session.error" && event.error.retry_status.type === "retrying";
      if (event.type === "agent.thinking" || retries) tell(line);
      else print(line);
    }
  }
  return idleAt;
}

async function decide(api: Api, id: string, ask: Ask): Promise<void> {
  const approval = await awaited(api, id);
  if (approval === "client") throw new Exit("waiting", `The session ${CLIENT_WAIT}`);
  if (approval === "another") return print(`Waiting for someone else to decide ${id}…`);
  if (approval.connect) return print(`The session ${await describeWait(api, id)}`);
  while (approval.can_decide) {
    try {
      const decision = { ...(await askInTerminal(approval, ask)), revision: approval.revision };
      return void (await api.post(pathOf("approvals", id), decision));
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof Exit)) throw error;
      tell(error.message);
      if (error instanceof ApiError && error.status === 409) return;
    }
  }
}
