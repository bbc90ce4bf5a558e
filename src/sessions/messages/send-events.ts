import type { PgBoss } from "pg-boss";
import type { Tx } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { slotIsFree } from "../dispatch/slots.ts";
import { type NewEvent, nameEvents } from "../log/append-events.ts";
import type { StoredEvent, UserEvent } from "../log/events.ts";
import { isInterrupt, isMessage, opensTurn, readInbox } from "../log/inbox.ts";
import { refuseIfClosed } from "../manage/refuse-if-running.ts";
import { countMessage, MAX_EXCHANGES } from "../manage/teams.ts";
import type { Session } from "../session.ts";
import { applyWrite } from "../state/apply.ts";
import type { Change } from "../state/change.ts";
import { phaseOf } from "../state/phase.ts";
import { keepAttachments } from "./attachments.ts";
import { awaitsFollowUp, followUp } from "./follow-up.ts";

const MAX_QUEUED_MESSAGES = 100;

interface Sending {
  /** For a single event whose id was given out beforehand. */
  id?: string;
  /** Whether the transaction adds no other event, so that a message may open its turn at once. */
  alone?: boolean;
}

/** Stores user events on a locked session. Once the transaction commits, a worker will act on them. */
export async function sendEvents(
  tx: Tx,
  boss: PgBoss,
  session: Session,
  sender: Principal,
  bodies: readonly UserEvent[],
  { id, alone }: Sending = {},
): Promise<StoredEvent[]> {
  refuseIfClosed(session);
  const inbox = phaseOf(session) === "idle" ? [] : await readInbox(tx, session.id);
  const queuedMessages = inbox.filter(isMessage).length;
  if (queuedMessages + bodies.filter(isMessage).length > MAX_QUEUED_MESSAGES) {
    throw new Refusal(
      "conflict",
      `A session queues at most ${MAX_QUEUED_MESSAGES} messages. Wait for it to catch up, then send this again.`,
    );
  }
  const messages = bodies.filter((body) => body.type === "user.message");
  if (session.lifecycle === "ephemeral" && (session.turn ? 1 : 0) + queuedMessages + messages.length > 1) {
    throw new Refusal("conflict", "An ephemeral session takes one message. Create a new session for the next task.");
  }
  for (const message of messages) {
    await keepAttachments(tx, session, sender, message);
    if (
      session.team_key &&
      !(await countMessage(tx, session.team_key, message.from_session_id ? "teammate" : "person"))
    ) {
      throw new Refusal(
        "too_many",
        `The team has sent itself ${MAX_EXCHANGES} messages since a person last spoke. Stop, and report to the user.`,
      );
    }
  }

  const [only] = messages;
  if (alone && only && awaitsFollowUp(session) && (await slotIsFree(tx, session)))
    return (await applyWrite(tx, boss, session, followUp(sender, only, id))).stored;

  if (session.handed_off) {
    const events = nameEvents(bodies.map((body) => ({ id, body, sender })));
    const written = events.flatMap(({ id: eventId, body: { type } }) =>
      isMessage({ type }) ? [{ id: eventId, type, sender }] : [],
    );
    return (await applyWrite(tx, boss, session, { events, changes: [{ type: "hand off", inbox: written }] })).stored;
  }

  // Each interrupt stops one turn, running or still queued. With none left to stop, it is done on arrival.
  let stoppable = (session.turn ? 1 : 0) + inbox.filter(opensTurn).length - inbox.filter(isInterrupt).length;
  const events = bodies.map((body): NewEvent => {
    const queued = !isInterrupt(body) || stoppable > 0;
    if (queued) stoppable += isInterrupt(body) ? -1 : 1;
    return { id, body, sender, queued };
  });
  const changes = events
    .filter(({ queued }) => queued)
    .map(({ body }): Change => ({ type: isInterrupt(body) ? "interrupt" : "message" }));
  return (await applyWrite(tx, boss, session, { events, changes })).stored;
}
