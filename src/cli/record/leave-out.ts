import { masked, reportCalls, SERVER_ID, WORKSPACE } from "../../testing/assert-calls.ts";
import { byCall, closesTurn, isResult, isUse, type LoggedEvent, type Use } from "../../testing/event-log.ts";

export type Differs = (how: string) => void;

/** The session's events without the calls that a test cannot make again, and without a turn that still runs. */
export function reproducible(all: LoggedEvent[], differs: Differs): LoggedEvent[] {
  const lastIdle = all.findLastIndex(
    (event) => event.type === "session.status_idle" && event.stop_reason.type !== "budget_reached",
  );
  const unfinished = all.findIndex((event, at) => at > lastIdle && event.type === "session.status_running");
  if (unfinished >= 0) differs("The session had not finished its last turn, so the test stops short of its end.");
  const resumedBy = all.findIndex((event, at) => at > lastIdle && /^user\.|tool_result$/.test(event.type));
  const events = unfinished < 0 ? all : all.slice(0, resumedBy < 0 ? unfinished : Math.min(resumedBy, unfinished));

  const cutAt = cutOffTurns(events);
  const dropped = new Set<LoggedEvent>();
  for (const call of byCall(events)) {
    const why = obstacle(call, cutAt.has(call[0]));
    if (!why) continue;
    differs(`A call of ${call[0].name} is left out: ${why}.`);
    for (const event of call) dropped.add(event);
  }
  const stops = events.filter(
    (event) => event.type === "user.interrupt" && (event.session_thread_id || cutAt.has(event)),
  );
  if (stops.length > 0) differs("The agent was interrupted while at work. In the test, its script ends there instead.");
  for (const stop of stops) dropped.add(stop);
  return events.filter((event) => !dropped.has(event));
}

function obstacle(call: [Use, ...LoggedEvent[]], cutOff: boolean): string | undefined {
  const [use] = call;
  const { outcome, verdict, result = "" } = reportCalls(call)[0] ?? {};
  const isBuiltin = use.type === "agent.tool_use";
  // A subagent may have made calls before it was stopped, so its script ends there too.
  if (isBuiltin && use.name === "agent") return undefined;
  const gaveUp = outcome === "failed" && result.includes("It was interrupted.");
  if (cutOff && !("background" in use) && (gaveUp || ["cancelled", "unknown", "waiting"].includes(String(outcome))))
    return "an interrupt or a crash cut it off";
  if (isBuiltin && verdict !== "deny" && outcome !== "denied" && /^web_/.test(use.name)) return "it would need the web";
  if (call.some((event) => isUse(event) && "connect" in event) && call.some(isResult))
    return "it waited for the user's credential, which the test does not have";
  const input = JSON.stringify(use.input);
  if (use.name === "withdraw_request" && input.search(SERVER_ID) >= 0)
    return "it names a call by an id that differs at every run. The test withdraws that call by the API";
  if (isBuiltin && /\/sessions\/<id>\//.test(masked(input))) return "it names a folder of the server that it ran on";
  return undefined;
}

/** The events of each turn that lost its process, or was interrupted at a moment that a test cannot aim at. */
function cutOffTurns(events: LoggedEvent[]): Set<LoggedEvent> {
  const cut = new Set<LoggedEvent>();
  let [start, isCut, waits] = [0, false, false];
  for (const [at, event] of events.entries()) {
    if (event.type.startsWith("session.status_"))
      waits = event.type === "session.status_idle" && event.stop_reason.type === "requires_action";
    isCut ||= event.type === "session.status_rescheduled";
    isCut ||= event.type === "user.interrupt" && (!waits || event.session_thread_id !== undefined);
    if (!closesTurn(event)) continue;
    if (isCut) for (const each of events.slice(start, at)) cut.add(each);
    [start, isCut] = [at + 1, false];
  }
  return cut;
}

/** The input for the script. A file's path is made relative, as the test's workspace may be elsewhere. */
export function inputFor({ type, name, input }: Use, differs: Differs): object {
  if (type !== "agent.tool_use") {
    if (JSON.stringify(input).search(SERVER_ID) >= 0)
      differs(`The input of ${name} holds an id that the server made, which means nothing to the test's server.`);
    return input;
  }
  if (name === "agent" && String(input.description).search(SERVER_ID) >= 0) {
    differs("A follow-up to a subagent's thread is a new task in the test.");
    return { ...input, description: "A follow-up" };
  }
  const moved = (key: string, value: unknown): unknown => {
    if (typeof value !== "string" || !["file_path", "path", "command"].includes(key)) return value;
    return value.replace(WORKSPACE, key === "command" ? "./" : "") || ".";
  };
  return Object.fromEntries(Object.entries(input).map(([key, value]) => [key, moved(key, value)]));
}
