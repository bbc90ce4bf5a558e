// What a turn needs of the agent's process. `LiveProcess` is the real one.
import type { Agent } from "../../agents/agent.ts";
import type { Resource } from "../../db/tables/resources.ts";
import type { TranscriptEntry } from "../../db/tables/transcripts.ts";
import type { Answer } from "../../egress/answer.ts";
import type { ModelRequest } from "../../egress/model-proxy.ts";
import type { Root } from "../../gate/policy/path-guard.ts";
import type { Host } from "../../harness/host.ts";
import type { Prompt } from "../../harness/repair-transcript.ts";
import type { SyncedFolder } from "../../workspace/synced-folder.ts";
import type { Conversation } from "../model/conversation.ts";
import type { Provision } from "../provisions/provision.ts";
import type { Cap } from "../turn/caps.ts";

/** What decides whether a live process can take a turn. */
export interface ProcessKind {
  agent: Agent;
  provisions: readonly Provision[];
}

export interface ProcessStart extends ProcessKind {
  transcript: readonly TranscriptEntry[];
  /** Its team's folder. */
  shared: SyncedFolder | undefined;
  /** Aborted once nobody waits for it. */
  unwanted: AbortSignal;
}

/** What a process can reach only while a turn is open. */
export interface TurnHost extends Omit<Host, "store" | "ran"> {
  model(request: ModelRequest): Promise<Answer>;
  hitCap(cap: Cap): void;
  /** Whether a host of its network is closed for now, to keep a redirect from leading there. */
  barsHost(host: string, port: number): boolean;
}

export interface SessionProcess {
  readonly agent: Agent;
  readonly conversation: Conversation;
  /** The folders that the agent's file tools may reach. The first is the workspace. */
  readonly roots: readonly Root[];
  readonly alive: boolean;
  /** Routes its requests to a turn, or with no argument to none. */
  serve(turn?: TurnHost): void;
  send(prompt: Prompt): void;
  /** Ends the turn but keeps the process. */
  interrupt(): Promise<void>;
  /** Ends one subagent, and the turn goes on. */
  stopSubagent(agentId: string): Promise<void>;
  /** A built-in is about to run. If it is a command, it is held to the caps for as long as `commandRuns`. */
  builtinStarts(commandRuns: () => boolean): void;
  /** Readies it for another turn. */
  refresh(resources: readonly Resource[]): Promise<void>;
  /** Saves what processes in the background have written. */
  turnEnds(): Promise<void>;
  /** In bytes. */
  memory(): Promise<number>;
  /** From this call on, nothing more that it says or writes is accepted. Resolves once its files are stored. Never rejects. */
  stop(): Promise<void>;
}
