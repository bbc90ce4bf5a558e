import type { CallResult } from "../db/tables/calls.ts";
import type { TranscriptEntry } from "../db/tables/transcripts.ts";
import type { CallRequest, CliOpinion, Denial, Pass } from "../gate/call-request.ts";

/** What an agent's process has to say, free of the SDK's types. */
export type Report =
  /** The main thread or a subagent has taken up the model response with this id. */
  | { type: "step"; id: string }
  /** A subagent has been started for this call. Its model requests carry `agentId`. */
  | { type: "delegated"; toolUseId: string; agentId: string }
  /** The model was given this result. */
  | { type: "result"; call: CallRequest; result: CallResult }
  | { type: "compacted" }
  | { type: "retrying" }
  /** The turn is over, and `store` has been given its transcript. */
  | { type: "ended"; error?: string }
  /** The process is gone, or can no longer be trusted to be in step with the database. */
  | { type: "lost"; cause: string };

/** Everything that an agent's process can ask of its worker. */
export interface Host {
  judge(call: CallRequest): Promise<Denial | Pass>;
  admit(toolUseId: string, opinion: CliOpinion): Promise<Denial | Pass>;
  run(toolUseId: string): Promise<CallResult>;
  /** A built-in has run. The process does nothing with its result until this resolves, to any note for the model. */
  ran(call: CallRequest): Promise<string | undefined>;
  /** `subpath` names a subagent's transcript. */
  store(subpath: string | undefined, entries: TranscriptEntry[]): Promise<void>;
  report(report: Report): void;
}
