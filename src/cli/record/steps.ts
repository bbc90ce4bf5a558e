import { formatDuration } from "../../config/duration.ts";
import { type CallReport, type ExpectedCall, masked, reportCalls } from "../../testing/assert-calls.ts";
import { closesTurn, eventsFrom, isResult, type LoggedEvent, turnStart } from "../../testing/event-log.ts";
import type { Reply } from "../../testing/reply.ts";
import { type Action, WAIT } from "./actions.ts";
import { literal } from "./code.ts";
import { FILLER } from "./script.ts";

/** A shorter pause is added to the next, so that a quick conversation does not move the clock at every line. */
const PAUSE_MS = 5000;

/** An action with the events that followed from it, which end before `end`. */
interface Step extends Action {
  start: number;
  end: number;
  time: number;
  /** Whether a turn was open before it, and so has its script already. */
  inTurn: boolean;
  /** How many turns the agent may need to hear of it. */
  turns: number;
}

export const timeOf = ({ processed_at }: LoggedEvent): number => Date.parse(processed_at ?? "");

/** The test's paragraphs, one for each action. */
export function writeSteps(
  events: LoggedEvent[],
  from: number,
  actionAt: (at: number) => Action | undefined,
  scriptOf: (events: LoggedEvent[]) => Reply[],
): string[][] {
  const steps = findSteps(events, actionAt);
  let clock = from;
  return steps.map((step, index) => {
    const lines: string[] = [];
    if (!step.inTurn) {
      const stretch = events.slice(step.start, steps.slice(index + 1).find(({ inTurn }) => !inTurn)?.start);
      const script = scriptOf(stretch);
      // The agent hears of an outcome in a turn of its own, though in the session that may have been part of another.
      const missing = stretch.some(isResult) ? step.turns - stretch.filter(beginsTurn).length : 0;
      script.push(...Array(Math.max(0, missing)).fill(FILLER));
      if (script.length > 0) lines.push(`server.model.script(${literal(script, 24)});`);
    }
    const pause = step.time - clock;
    if (pause >= PAUSE_MS || (step.timed && pause > 0)) {
      const unit = pause < 3_600_000 ? 1000 : 60_000;
      const ms = Math[step.timed ? "ceil" : "floor"](pause / unit) * unit;
      lines.push(`await server.clock.advance("${formatDuration(ms)}");`);
      clock = Math.min(clock + ms, step.time);
    }
    return [...lines, ...step.statements, ...assertions(events.slice(0, step.end), step, steps[index + 1])];
  });
}

const beginsTurn = (event: LoggedEvent): boolean => event.type === "session.status_running" && "event_id" in event;

function findSteps(events: LoggedEvent[], actionAt: (at: number) => Action | undefined): Step[] {
  const steps: Step[] = [];
  let inTurn = false;
  for (const [at, event] of events.entries()) {
    const [action, last, time] = [actionAt(at), steps.at(-1), timeOf(event)];
    // One move of the clock ends all the approvals that expire together.
    if (action?.isExpiry && last?.isExpiry && time - last.time < PAUSE_MS)
      Object.assign(last, { time, turns: last.turns + 1 });
    else if (action) steps.push({ ...action, start: at, end: at, time, inTurn, turns: 1 });
    // News that came during a turn has its own turn right after, with nobody's help.
    else if (
      last &&
      beginsTurn(event) &&
      events.slice(last.start, at).some(closesTurn) &&
      !last.statements.at(-1)?.endsWith("wait();")
    )
      steps.push({
        statements: [WAIT],
        start: at,
        end: at,
        time: last.time,
        inTurn: true,
        turns: 1,
      });
    inTurn = beginsTurn(event) || (inTurn && !closesTurn(event));
    const current = steps.at(-1);
    if (current) current.end = at + 1;
  }
  return steps;
}

/** A turn's calls are checked when it ends. While it waits, which of its parallel calls have run is a matter of timing. */
function assertions(events: LoggedEvent[], step: Step, next: Step | undefined): string[] {
  const own = events.slice(step.start);
  const end = own.findLast(closesTurn);
  const waits = own.findLast(({ type }) => type.startsWith("session.status_")) !== end || (step.inTurn && !end);
  const stop = waits ? "requires_action" : end && "stop_reason" in end ? end.stop_reason.type : undefined;
  const calls = reportCalls(eventsFrom(events, turnStart(events.slice(0, step.start))));
  const checksCalls = waits ? !next : calls.length > 0 || own.some(beginsTurn);
  return [
    ...(checksCalls ? [`assertCalls(turn, ${literal(calls.map(expected), 22)});`] : []),
    ...(!waits && end && "output" in end ? [`assert.deepEqual(turn.output, ${literal(end.output, 34)});`] : []),
    ...(stop ? [`assert.equal(turn.stopReason, ${literal(stop)});`] : []),
  ];
}

function expected({ tool, verdict, asked, outcome, result }: CallReport): ExpectedCall {
  const judged = { tool, verdict, ...(asked.length > 0 && { asked }) };
  // A subagent's result is only its scripted report, in a frame of the SDK's.
  if (tool === "agent" && outcome !== "denied") return judged;
  return { ...judged, outcome, result: result && masked(result) };
}
