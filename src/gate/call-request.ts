import type { Presentation } from "../db/tables/approvals.ts";
import type { Task } from "../sessions/threads/steps.ts";

/** A call as the agent's process reports it. */
export interface CallRequest {
  toolUseId: string;
  /** "builtin" for anything that is not one of the agent's own tools. */
  server: string;
  tool: string;
  input: Record<string, unknown>;
  /** The name of the subagent that makes it. */
  subagent?: string | undefined;
  /** The process's own id for that subagent, and the task that it is on. */
  agentId?: string | undefined;
  task?: Task | undefined;
}

/** Whether it gives a task to a subagent. */
export function isDelegation({ server, tool }: Pick<CallRequest, "server" | "tool">): boolean {
  return server === "builtin" && tool === "agent";
}

export interface Denial {
  deny: string;
}

/** The gate's leave to go on. */
export interface Pass {
  /** What is to run, which an approver may have edited. */
  input: Record<string, unknown>;
  /** What the model must be told besides the result. */
  note?: string | undefined;
  /** Whether a person is about to be asked, who could then choose to remember the approval. */
  rememberable?: boolean;
}

/** What the CLI's own permission check made of a call that the gate had passed. */
export interface CliOpinion extends Presentation {
  /** Whether it wants a person asked: for an ask rule, or for one of its safety checks. */
  asks: boolean;
}

/** Whether it is a built-in that can change the session's files. */
export function canWrite({ server, tool }: Pick<CallRequest, "server" | "tool">): boolean {
  return server === "builtin" && (tool === "bash" || tool === "write" || tool === "edit");
}

/** A call that holds numbers which JavaScript would round. In `input` they are strings of the exact digits. */
export interface Inexact {
  numbers: string[];
  input: Record<string, unknown>;
}
