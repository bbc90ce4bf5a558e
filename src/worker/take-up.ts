import type { Agent } from "../agents/agent.ts";
import type { ToolCall } from "../config/define.ts";
import type { Tx } from "../db/database.ts";
import type { Turn } from "../db/tables/sessions.ts";
import type { Prompt } from "../harness/mend.ts";
import { loadTranscript } from "../harness/transcripts.ts";
import { isInterrupt, isMessage, markProcessed, readInbox, readMessage } from "../sessions/inbox.ts";
import type { Session } from "../sessions/session.ts";
import { beginTurn, COMPLETED, type Ending, failure } from "../sessions/turns.ts";
import { type Opening, resumeTurn, transcriptKey } from "./recovery.ts";

export const MAX_CRASHES = 5;

export interface Work extends Opening {
  agent: Agent;
  turn: Turn;
  tenant: ToolCall["tenant"];
}

export type Next =
  | { do: "run"; work: Work }
  | { do: "abandon"; turn: Turn; prompt: Prompt; ending: Ending }
  | { do: "wait" }
  | { do: "sleep" };

/** Finds what a held session should do next: go on with its open turn, or else begin one for its oldest message. */
export async function takeUp(tx: Tx, session: Session, agent: Agent | undefined, hasProcess: boolean): Promise<Next> {
  const inbox = await readInbox(tx, session.id);
  const message = inbox.find(isMessage);
  const turn = session.turn ?? (message && (await beginTurn(tx, session, message)));
  if (!turn) {
    await markProcessed(tx, session.id, inbox);
    return { do: hasProcess && !session.archived_at ? "wait" : "sleep" };
  }

  const prompt = { uuid: turn.id, content: (await readMessage(tx, session.id, turn.eventId)).content };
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

  const opening = session.turn
    ? await resumeTurn(tx, session, turn, prompt)
    : { prompt, transcript: hasProcess ? undefined : await loadTranscript(tx, transcriptKey(session)) };
  const tenant = await tx
    .selectFrom("tenants")
    .select(["id", "vars"])
    .where("id", "=", session.tenant_id)
    .executeTakeFirstOrThrow();
  return { do: "run", work: { ...opening, agent, turn, tenant } };
}
