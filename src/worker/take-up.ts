import type { Agent } from "../agents/agent.ts";
import type { Tx } from "../db/database.ts";
import type { Turn } from "../db/tables/sessions.ts";
import type { Books } from "../gate/books.ts";
import type { Prompt } from "../harness/mend.ts";
import { loadTranscript } from "../harness/transcripts.ts";
import { isInterrupt, isMessage, markProcessed, readInbox, readMessage } from "../sessions/inbox.ts";
import type { Session } from "../sessions/session.ts";
import { takeSlot } from "../sessions/slots.ts";
import { beginTurn, COMPLETED, type Ending, failure, turnMs } from "../sessions/turns.ts";
import { isParked } from "../sessions/waiting.ts";
import { type Opening, resumeTurn, transcriptKey } from "./recovery.ts";

const MAX_CRASHES = 5;

export interface Work extends Opening {
  agent: Agent;
  turn: Turn;
  /** Of the turn's running time. */
  msLeft: number;
}

export type Next =
  | { do: "run"; work: Work }
  | { do: "abandon"; turn: Turn; prompt: Prompt; ending: Ending }
  | { do: "wait" }
  | { do: "sleep" };

/** Finds what a held session should do next: go on with its open turn, or else begin one for its oldest message. */
export async function takeUp(
  books: Books,
  session: Session,
  agent: Agent | undefined,
  hasProcess: boolean,
): Promise<Next> {
  if (session.archived_at || isParked(session)) return { do: "sleep" };
  const { tx } = books;
  const inbox = await readInbox(tx, session.id);
  const message = inbox.find(isMessage);
  // An interrupted turn runs nothing, so it need not wait in line.
  if ((session.turn || message) && !inbox.some(isInterrupt) && !(await takeSlot(tx, session))) return { do: "sleep" };
  const turn = session.turn ?? (message && (await beginTurn(tx, session, message)));
  if (!turn) {
    await markProcessed(tx, session.id, inbox);
    return { do: hasProcess ? "wait" : "sleep" };
  }

  const prompt = await promptOf(tx, session.id, turn);
  const abandon = (ending: Ending): Next => ({ do: "abandon", turn, prompt, ending });
  if (inbox.some(isInterrupt)) return abandon(COMPLETED);
  if (!agent) {
    return abandon(
      failure(`The agent "${session.agent_id}" is no longer in the config. Put it back, or use another agent.`),
    );
  }
  if (turn.crashes >= MAX_CRASHES) {
    return abandon(
      failure(`The turn was given up after it crashed ${MAX_CRASHES} times in a row. The server's log has the cause.`),
    );
  }

  const msLeft = agent.caps.turn - turnMs(session);
  const opening = session.turn
    ? await resumeTurn(books, session, turn, prompt)
    : { prompt, transcript: hasProcess ? undefined : await loadTranscript(tx, transcriptKey(session)) };

  return { do: "run", work: { ...opening, agent, turn, msLeft } };
}

export async function promptOf(tx: Tx, sessionId: string, turn: Turn): Promise<Prompt> {
  return { uuid: turn.id, content: (await readMessage(tx, sessionId, turn.eventId)).content };
}
