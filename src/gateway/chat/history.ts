import { isWait } from "../../clients/standing.ts";
import { MAX_PAGE_BYTES } from "../../db/page.ts";
import type { Message, StoredEvent } from "../../sessions/log/events.ts";
import { listEvents } from "../../sessions/log/list-events.ts";
import { EVENT_TYPES } from "../wire/event-types.ts";
import type { Lookups } from "./lookups.ts";
import type { Exchange } from "./parts.ts";
import { Reply } from "./reply.ts";

/** Some thousand plain turns. */
const MAX_EVENTS = 5000;
const UNSHOWN = ["span.model_request_start", "session.usage", "system.message"];
const TYPES = EVENT_TYPES.filter((type) => !UNSHOWN.includes(type));

/** A chat's latest exchanges up to the event `through`, as their streams gave them. `more`: earlier ones are left out. */
export async function readHistory(
  lookups: Lookups,
  tenant: string,
  through: number,
): Promise<{ exchanges: Exchange[]; more: boolean }> {
  const bounds = { order: "desc", limit: MAX_EVENTS, maxBytes: MAX_PAGE_BYTES } as const;
  const { events, more } = await listEvents(lookups.queries, lookups.sessionId, {
    ...bounds,
    after: through + 1,
    types: TYPES,
  });
  const exchanges: Exchange[] = [];
  const queued: StoredEvent<Message>[] = [];
  // What comes before the first message belongs to an exchange that is left out.
  let reply = new Reply(lookups);
  /** A message takes its place when its turn begins, when it goes to a person, or when the turn ahead of it waits. */
  const place = async (count: number): Promise<void> => {
    for (const message of queued.splice(0, count)) {
      exchanges.at(-1)?.parts.push(...reply.end());
      exchanges.push({ message, files: await lookups.attachments(tenant, message.body), parts: [] });
      reply = new Reply(lookups);
    }
  };

  let waits = false;
  for (const event of events.reverse()) {
    const { body } = event;
    if (body.type === "user.message") queued.push({ ...event, body });
    if (body.type === "session.status_running") await place(queued.findIndex(({ id }) => id === body.event_id) + 1);
    exchanges.at(-1)?.parts.push(...(await reply.event(event)));
    if (body.type.startsWith("session.status_")) waits = body.type === "session.status_idle" && isWait(body);
    if (waits || (body.type === "session.status_idle" && body.turns_left === 0)) await place(queued.length);
  }
  await place(queued.length);
  exchanges.at(-1)?.parts.push(...reply.end());
  return { exchanges, more };
}
