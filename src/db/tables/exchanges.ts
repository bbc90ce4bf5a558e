import type { Generated } from "kysely";
import type { Json, OptionalJson } from "../json.ts";

/** How a conversation opened. Every later request sends this `system` and these `tools`. */
export interface Head {
  model: string;
  /** The cloud whose form of the Messages API it is written in. Unset for Anthropic's own. */
  dialect?: string | undefined;
  system: unknown;
  tools: unknown;
  /** A digest of the summary that it opens with, which tells one compaction from the next. */
  summary: string;
}

/** What is in force for the model, counting the changes in its messages. */
export interface Told {
  /** A digest. */
  prompt: string;
  /** A digest of each tool, by name. */
  tools: Record<string, string>;
  /** How many of the session's `system.message` events it has had. */
  instructions: number;
  /** The betas that the messages need, beyond those that the CLI sends. */
  betas: string[];
}

/** How to find a reply in the CLI's copy of the conversation: by its calls, or as the nth message with its text. */
export type ReplyMark = { calls: string[] } | { text: string; nth: number };

/** What one answered request added to a conversation. */
export interface Exchange {
  /** The JSON of the request's new messages and of the reply, with commas between. It is sent again as it stands. */
  messages: string;
  reply: ReplyMark;
  /** On the first exchange alone. */
  head?: Head;
  /** On the first, and on each that changed it. */
  told?: Told;
  /** What to call the users' files in its messages, by a digest of each. */
  files?: Record<string, string>;
}

export interface ExchangeTables {
  /** Each session's conversation as its provider knows it, since the last compaction. `position` counts from 0. */
  exchanges: { session_id: string; position: number; exchange: Json<Exchange> };
  /**
   * Under `recordRequests`, every request as it was sent. Exchanges cannot give that: they hold no refused request and no
   * settings, and a compaction replaces them. A body is its head, which is all that comes before its messages, and then those.
   * Each of the two is the first `shared` bytes of the `previous` request's, and then its `rest`.
   */
  recorded_requests: {
    session_id: string;
    /** Counts from 1. */
    position: number;
    /** Its `span.model_request_start`. */
    event_id: string;
    thread_id: string | null;
    kind: "main" | "subagent" | "compaction" | "other";
    model: string;
    bytes: number;
    /** The position of the last one of its thread that was kept. */
    previous: number | null;
    head_shared: number;
    /** Null if the session's limit left no room for it. */
    head_rest: string | null;
    messages_shared: number;
    messages_rest: string | null;
    error: OptionalJson<string>;
    created_at: Generated<Date>;
  };
}
