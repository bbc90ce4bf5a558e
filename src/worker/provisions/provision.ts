import type { Agent } from "../../agents/agent.ts";
import type { NetworkProxyOptions } from "../../egress/network-proxy.ts";
import type { Mount } from "../../sandbox/bubblewrap.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import type { WorkerContext } from "../context.ts";

/** Something that a session's process is given beside its agent: packages, memory stores or secrets. */
export interface Provision {
  /** Equal for two that give a process the same. When a session's changes, its next turn gets a new process. */
  key: string;
  /** Whether a process may be started with it ahead of need, for any session whose provision has this key. */
  forSpares: boolean;
  give(site: Site): Promise<Provided>;
}

/** Where a process is about to start. */
export interface Site {
  /** Its session's folder on this host. A spare's is moved once it has a session. */
  home: string;
  /** A folder that lasts as long as the process, and that it cannot see. */
  scratch: string;
  /** Has something undone when the process stops. */
  later(cleanUp: () => unknown): void;
}

export interface Provided {
  /** Mounted in this order, after its own folders. Its file tools may reach them. */
  folders?: Mount[];
  /** Mounted too, but not for its file tools. */
  files?: Mount[];
  /** For the end of its system prompt. */
  notes?: string[];
  /** None can replace one that the CLI is given. */
  variables?: Record<string, string>;
  /** Folders for the front of its PATH. */
  programs?: string[];
  /** Patterns for hosts that it may reach beside its agent's network. */
  hosts?: string[];
  intercept?: NetworkProxyOptions["intercept"] | undefined;
}

/** A turn's wait for its process. */
export interface Wait {
  /** Aborted once nobody waits for it. */
  unwanted: AbortSignal;
  /** For work that is slow by nature. If the wait is long, clients get the note, and not the error that many take for the end. */
  expecting<T>(note: string, work: Promise<T>): Promise<T>;
}

/** The turn that a process is wanted for. */
export interface Occasion extends Wait {
  context: WorkerContext;
  lease: Lease;
  agent: Agent;
  /** The user whose message it answers. */
  caller: string;
}

/** Runs before every turn, so it must cost nothing for a session that has none. A `Refusal` ends the turn, or if "unavailable" delays it. */
export type Provider = (occasion: Occasion) => Promise<Provision | undefined>;

export const keyOf = (provisions: readonly Provision[]): string => JSON.stringify(provisions.map(({ key }) => key));
