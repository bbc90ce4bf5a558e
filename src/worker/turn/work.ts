import type { Agent } from "../../agents/agent.ts";
import type { Step } from "../../db/tables/calls.ts";
import type { Turn } from "../../db/tables/sessions.ts";
import type { Prompt } from "../../harness/repair-transcript.ts";
import type { Delay } from "../../sessions/state/change.ts";
import type { Ending } from "../../sessions/state/ending.ts";

/** What a process is given of a turn. */
export interface Work {
  turn: Turn;
  /** The message that began the turn. */
  message: Prompt;
  /** What the process is sent. After a wake, that is not the message. */
  prompt: Prompt;
  /** What to call each of the message's files, by its place in the content. */
  fileNames: Map<number, string>;
  /** Whether the session may have a `system.message` that its process has not read. */
  instructed: boolean;
  /** What the first model request is answered with, from the journal. */
  replay?: Step | undefined;
  /** The last step in the journal. */
  lastStep?: Step | undefined;
  /** How long the turn has run so far. */
  ranMs: number;
  /** When its message was stored, if the turn has only now begun. */
  sentAt: number | undefined;
}

/** Why a process is no longer working on a turn. Only "ended" leaves the process alive and the transcript whole. */
export type Halt =
  /** `settled`: every call of the turn is known to have its result. */
  | { why: "ended"; ending: Ending; interrupted: boolean; settled: boolean; agent: Agent }
  | { why: "stopped" }
  | { why: "delayed"; delay: Delay }
  | { why: "failed"; ending: Ending }
  | { why: "crashed"; cause: unknown };
