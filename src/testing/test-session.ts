import { isDeepStrictEqual } from "node:util";
import type Anthropic from "@anthropic-ai/sdk";
import type { ClientResult, Confirmation, MessageBlock } from "../sessions/log/events.ts";
import { closesTurn, eventsFrom, type LoggedEvent, openUses, turnStart } from "./event-log.ts";
import { eventsAfter, say, type Turn, toTurn } from "./turn.ts";

/** Picks one of several calls that wait. */
export interface WhichCall {
  tool: string;
  input?: object;
}

type Decision = Omit<Confirmation, "type" | "tool_use_id" | "still_needed">;
type Actor = { client: Anthropic };

export interface TestSession {
  id: string;
  /** Resolves when the session is idle again. Await one before you send the next. Only an admin can be another `sender`. */
  send(message: string | MessageBlock[], sender?: Actor): Promise<Turn>;
  /**
   * Decides the first call that waits, as `approver` or else the session's user. Gives the whole turn so far, which still waits if
   * more people must decide. For a call in the background, that is the call and the turn in which the agent hears of it.
   */
  decide(decision: Decision, approver?: Actor, which?: WhichCall): Promise<Turn>;
  /** Gives a client's tool its result, and then the whole turn so far. */
  answer(result: string | Partial<Pick<ClientResult, "content" | "is_error">>, which?: WhichCall): Promise<Turn>;
  /** Resolves once the session is idle, whatever set it going. Gives all since the last turn that you were given ended. */
  wait(): Promise<Turn>;
  /** The id of the approval that `decide` would decide. */
  approvalId(which?: WhichCall): Promise<string>;
}

export function testSession(client: Anthropic, id: string): TestSession {
  const { sessions } = client.beta;
  let lastGiven: string | undefined;

  const readLog = async (): Promise<LoggedEvent[]> => {
    const log = [];
    for await (const event of sessions.events.list(id, { limit: 1000 })) log.push(event);
    return log as LoggedEvent[];
  };
  /** The log once the session is idle, or sooner if it `isEnough`. */
  const idleLog = async (isEnough = (_: LoggedEvent[]): boolean => false): Promise<LoggedEvent[]> => {
    for (let busy = true, log: LoggedEvent[] = []; ; ) {
      const look = async (): Promise<void> => {
        const { status } = await sessions.retrieve(id);
        log = await readLog();
        busy = (status === "running" || status === "rescheduling") && !isEnough(log);
      };
      await eventsAfter(client, id, look, () => busy);
      if (!busy) return log;
    }
  };
  const give = (log: LoggedEvent[], start: number): Turn => {
    lastGiven = log.at(-1)?.id;
    return toTurn(eventsFrom(log, start) as Turn["events"]);
  };

  const find = async (
    kind: keyof typeof NONE_WAITS,
    which?: WhichCall,
  ): Promise<{ call: string; log: LoggedEvent[] }> => {
    const pick = (log: LoggedEvent[]): string | undefined =>
      openUses(log)
        .filter((use) => kind === ("evaluated_permission" in use ? use.evaluated_permission : "client"))
        .filter(({ name, input }) => !which || (name === which.tool && isDeepStrictEqual(input, which.input ?? input)))
        .toSorted((a, b) => Number("background" in a) - Number("background" in b))[0]?.id;
    const log = await idleLog((sofar) => pick(sofar) !== undefined);
    const call = pick(log);
    if (!call) throw new Error(`${NONE_WAITS[kind]}${which ? ` and matches ${JSON.stringify(which)}` : ""}. ${CHECK}`);
    return { call, log };
  };
  /** The turn that was open at `before`, or else the next. */
  const turnAfter = async (before: LoggedEvent[]): Promise<Turn> => {
    const endIn = (log: LoggedEvent[]): number =>
      log.findIndex((event, at) => at >= before.length && closesTurn(event));
    const log = await idleLog((sofar) => endIn(sofar) >= 0);
    return give(log.slice(0, endIn(log) + 1 || undefined), turnStart(before));
  };

  return {
    id,
    async send(message, sender) {
      const events = await say(sender?.client ?? client, id, message);
      lastGiven = (events.at(-1) as LoggedEvent).id;
      return toTurn(events);
    },
    async decide(body, approver, which) {
      const { call, log } = await find("ask", which);
      await (approver?.client ?? client).post(`/v1/approvals/${call}`, { body });
      return turnAfter(log);
    },
    async answer(result, which) {
      const { call, log } = await find("client", which);
      const fields = typeof result === "string" ? { content: [{ type: "text", text: result }] } : result;
      const events = [{ type: "user.custom_tool_result", custom_tool_use_id: call, ...fields }];
      await client.post(`/v1/sessions/${id}/events`, { body: { events } });
      return turnAfter(log);
    },
    async wait() {
      const log = await idleLog();
      return give(log, turnStart(log.slice(0, log.findIndex((event) => event.id === lastGiven) + 1)));
    },
    approvalId: async (which) => (await find("ask", which)).call,
  };
}

const NONE_WAITS = { ask: "No call waits for a decision", client: "No call waits for a client's result" };
const CHECK = "Check that the last turn's stopReason is requires_action.";
