// What a front end is shown, whichever protocol it speaks. A call has one id, however often it is asked about.
import type { Connect } from "../../db/tables/approvals.ts";
import type { ClientResult, HandoffChange, Message, StoredEvent } from "../../sessions/log/events.ts";

export interface ShownCall {
  id: string;
  tool: string;
  input: Record<string, unknown>;
}

/** A call that the client itself must answer: by deciding this approval, or else by running it. */
export interface OwnCall extends ShownCall {
  approval: string | undefined;
}

/** A call that waits for something which the client cannot give. */
export interface Waiting {
  toolCallId: string;
  tool: string;
  input: Record<string, unknown>;
  /** For withdrawing it. */
  approvalId: string;
  roles: string[];
  connect?: Connect | undefined;
  background: boolean;
  over: boolean;
}

export interface ShownFile {
  url: string;
  mediaType: string;
  filename?: string | undefined;
}

export type Part =
  /** The model begins a response. */
  | { is: "step" }
  | { is: "text begins" | "text ends"; id: string }
  | { is: "text"; id: string; text: string }
  /** The response broke off, and the text so far does not count. `seq` is where the log says so. */
  | { is: "text withdrawn"; ids: string[]; seq: number }
  | { is: "progress"; id: string; text: string }
  /** It comes again ahead of its result, which may be in another reply. */
  | { is: "call"; call: ShownCall }
  | Result
  | { is: "file"; id: string; file: ShownFile }
  /** Tenantry's own. A later one with the same kind and id replaces it. */
  | { is: "data"; id: string; kind: "show"; data: { toolCallId: string; tool: string; value: unknown } }
  | { is: "data"; id: string; kind: "waiting"; data: Waiting }
  | { is: "data"; id: string; kind: "person"; data: { name: string; user: string; text: string } }
  | { is: "data"; id: string; kind: "handoff"; data: HandoffChange }
  | { is: "data"; id: string; kind: "status"; data: { text: string } }
  | End;

export interface Result {
  is: "result";
  id: string;
  call: ShownCall;
  content: ClientResult["content"];
  isError: boolean;
  outcome: string | undefined;
}

export interface End {
  is: "end";
  /** What the client has yet to answer. */
  own: OwnCall[];
  stopped: boolean;
  /** In a customer's words. */
  error: string | undefined;
  output: unknown;
}

/** A user's message, and all that followed it up to the next. */
export interface Exchange {
  message: StoredEvent<Message>;
  files: ShownFile[];
  parts: Part[];
}

export const clientIdOf = ({ id, body }: StoredEvent<Message>): string => body.client_id ?? id;

export const sse = (data: unknown): string => `data: ${JSON.stringify(data)}\n\n`;
