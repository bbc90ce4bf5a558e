// The one way in for a client's events, so that both routes to an approval apply the same checks.

import type { Queries, Tx } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { decide } from "../gate/approvals/decide.ts";
import { type Edits, judgeEdits } from "../gate/approvals/edits.ts";
import { answerCall } from "../gate/ledger/client-calls.ts";
import { cancelWaitingCalls } from "../gate/ledger/close-calls.ts";
import { interruptThread } from "../gate/ledger/stop-thread.ts";
import { appendEvents } from "../sessions/log/append-events.ts";
import type { ClientEvent, StoredEvent, UserEvent } from "../sessions/log/events.ts";
import { isInterrupt } from "../sessions/log/inbox.ts";
import { canSee, noSuchSession } from "../sessions/manage/find-sessions.ts";
import { type ResultBlocks, readResults } from "../sessions/messages/result-blocks.ts";
import { sendEvents } from "../sessions/messages/send-events.ts";
import { lockSession, type Session } from "../sessions/session.ts";
import { getThread } from "../sessions/threads/thread.ts";
import type { Services } from "./services.ts";

export interface Prepared {
  edits?: Edits;
  results?: ResultBlocks;
}

export interface Receiver {
  /** Runs the operator's code and reads the files that the events need, which no lock may wait for. */
  prepare(queries: Queries, sender: Principal, events: readonly ClientEvent[]): Promise<Prepared>;
  /** Acts on the events in order: decisions here and now, the rest through the inbox. */
  receive(
    tx: Tx,
    sender: Principal,
    sessionId: string,
    events: readonly ClientEvent[],
    prepared: Prepared,
  ): Promise<StoredEvent[]>;
}

export function receiver({ catalog, config, db: { boss }, audit, blobs }: Services): Receiver {
  return {
    prepare: async (queries, sender, events) => ({
      results: await readResults(blobs, sender, events),
      edits: await judgeEdits(
        { queries, catalog, rules: config.rules },
        sender,
        events.filter((event) => event.type === "user.tool_confirmation"),
      ),
    }),

    async receive(tx, sender, sessionId, events, { edits = new Map(), results }) {
      let unchanged = await lockSession(tx, sender.tenant, sessionId);
      if (!unchanged) throw noSuchSession(sessionId);
      if (!canSee(sender, unchanged) && events.some(({ type }) => type !== "user.tool_confirmation")) {
        throw new Refusal("forbidden", "An approver may send only user.tool_confirmation to another user's session.");
      }
      const current = async (): Promise<Session> => {
        const session = unchanged ?? (await lockSession(tx, sender.tenant, sessionId));
        unchanged = undefined;
        return session as Session;
      };
      const audited = { tx, audit };
      const send = async (event: UserEvent): Promise<StoredEvent[]> => {
        const stored = await sendEvents(tx, boss, await current(), sender, [event], { alone: events.length === 1 });
        if (isInterrupt(event)) await cancelWaitingCalls(audited, sessionId, "turn");
        return stored;
      };

      const stored: StoredEvent[] = [];
      for (const event of events) {
        if (event.type === "user.custom_tool_result")
          stored.push(await answerCall(audited, boss, await current(), sender, event, results?.get(event) ?? []));
        else if (event.type === "system.message") {
          if (stored.at(-1)?.body.type !== "user.message")
            throw new Refusal("invalid", "A system.message must come right after a user.message, in the same request.");
          stored.push(...(await appendEvents(tx, sessionId, [{ body: event, sender }])));
        } else if (event.type === "user.interrupt" && event.session_thread_id) {
          const session = await current();
          const thread = await getThread(tx, session, event.session_thread_id, "session_thread_id");
          stored.push(...(await (thread ? interruptThread(audited, boss, { session, thread }, sender) : send(event))));
        } else if (event.type !== "user.tool_confirmation") stored.push(...(await send(event)));
        else {
          stored.push(await decide(audited, { boss, session: await current(), decider: sender, edits }, event));
          if (event.interrupt) await send({ type: "user.interrupt" });
        }
      }
      return stored;
    },
  };
}
