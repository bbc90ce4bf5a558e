import type { SessionState } from "../../db/tables/sessions.ts";
import type { EventBody, McpError, SessionError, StopReason } from "../log/events.ts";
import type { InboxItem } from "../log/inbox.ts";
import type { Ending } from "./ending.ts";

/** A wait with no process and no slot, after which the turn is tried again. */
export interface Delay {
  ms: number;
  /** Which of the turn's counts it adds to. */
  counts: "delays" | "retries";
  /** Tells clients what the turn waits for. */
  error: SessionError | McpError;
}

/** Everything that can happen to a session's state. */
export type Change =
  /** One was put in the inbox. */
  | { type: "message" | "interrupt" }
  | { type: "slot"; granted: boolean }
  | { type: "begin"; turnId: string; message: Pick<InboxItem, "id" | "sender"> }
  /** The model has answered. */
  | { type: "step" }
  | { type: "wait"; stop: StopReason }
  /** Something that the turn may wait for has happened, or that this call waits for. */
  | { type: "answer"; call?: string }
  /** A call waits in the background, on a tool-use event. */
  | { type: "defer"; call: string; waitsOn: string; inbox: readonly InboxItem[] }
  /** A worker sets about running such a call. */
  | { type: "attempt"; call: string }
  /** Such a call has ended. `note` is what the model is to hear of. */
  | { type: "report"; call: string; note?: string; inbox: readonly InboxItem[] }
  /** The model is to hear of an event with its next turn. */
  | { type: "note"; id: string }
  /** A person has the conversation, and all that is in the inbox. */
  | { type: "hand off"; inbox: readonly InboxItem[] }
  | { type: "hand back" }
  /** The turn's process is gone, and it will go on in another. */
  | { type: "crash" | "handover" }
  | { type: "delay"; delay: Delay }
  /** The delay is over. */
  | { type: "retry" }
  | { type: "resume" }
  | { type: "end"; ending: Ending; inbox: readonly InboxItem[] }
  | { type: "archive" }
  /** A worker should look at it. */
  | { type: "summon" }
  /** A message is likely soon. */
  | { type: "warm" }
  | { type: "take"; worker: string }
  /** `leaving`: the worker hands over a turn that it has worked on. `later`: the next job is meant for another worker. */
  | { type: "release"; inbox: readonly InboxItem[]; leaving?: boolean; later?: boolean };

/** Who must hear of a change: the worker that holds the session, the sessions in line for a slot, or any worker, by a job. */
export type Wake = "runner" | "line" | "job" | "job later" | "job ahead";

export interface Effects {
  patch: Partial<SessionState>;
  events: EventBody[];
  /** The ids of the events that leave the inbox. */
  processed: string[];
  wake: Wake[];
}

/** What a change does by itself, and `next`, the changes that it leads to. */
export type Outcome = Partial<Effects> & { next?: Change[] };
