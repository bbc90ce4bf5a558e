import { realNow } from "../../db/real-time.ts";
import type { EventBody, SessionError } from "../../sessions/log/events.ts";
import { isInterrupt } from "../../sessions/log/inbox.ts";
import { phaseOf } from "../../sessions/state/phase.ts";
import type { Wait } from "../provisions/provision.ts";
import type { HeldSession } from "./held-session.ts";

/** Longer than an MCP server gets to connect, whose failure has an event of its own. */
const QUIET_MS = 20_000;
const STILL_WAITING: SessionError = {
  type: "unknown_error",
  message:
    "The turn has not started yet: it waits for its stored files, its MCP servers or its process. It keeps trying.",
  retry_status: { type: "retrying" },
};

/** Waits for `work` while watching the inbox. Work that has failed or is walked away from is told so by its signal. */
export async function unlessStopped<T>(
  { lease, signals }: HeldSession,
  work: (wait: Wait) => Promise<T>,
): Promise<T | undefined> {
  const unwanted = new AbortController();
  let settled = false;
  let tellAt = realNow() + QUIET_MS;
  let note: string | undefined;
  let told: string | undefined;
  const result = work({
    unwanted: unwanted.signal,
    expecting(text, slow) {
      note = text;
      return slow.finally(() => {
        note = undefined;
        tellAt = realNow() + QUIET_MS;
      });
    },
  });
  void Promise.allSettled([result]).then(() => {
    settled = true;
    signals.raise();
  });
  const stopped = async (): Promise<boolean> => {
    while (!settled) {
      if (await signals.wait(Math.min(tellAt, signals.leaveBy ?? Number.POSITIVE_INFINITY))) {
        const { session, inbox } = await lease.read();
        if (session.archived_at || inbox.some(isInterrupt)) return true;
      }
      if (realNow() >= (signals.leaveBy ?? Number.POSITIVE_INFINITY)) return true;
      if (realNow() < tellAt) continue;
      tellAt = realNow() + QUIET_MS;
      const news = note ?? STILL_WAITING.message;
      const body: EventBody = note
        ? { type: "agent.thinking", content: [{ type: "text", text: note }] }
        : { type: "session.error", error: STILL_WAITING };
      // A process may be started ahead, and a message then waits for it with no turn open.
      if (told === news || phaseOf((await lease.latest()).session) === "idle") continue;
      told = news;
      await lease.publish([{ body }]);
    }
    return false;
  };

  let value: T | undefined;
  try {
    value = (await stopped()) ? undefined : await result;
    return value;
  } finally {
    if (value === undefined) unwanted.abort();
  }
}
