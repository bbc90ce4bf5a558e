import type { Lease } from "../../sessions/dispatch/lease.ts";
import type { AgentLoader } from "../agent/agent-loader.ts";
import type { WorkerContext } from "../context.ts";
import type { BackgroundCalls } from "./background-calls.ts";
import type { ProcessKeeper } from "./process-keeper.ts";
import type { RunnerSignals } from "./signals.ts";

/** What a runner has from when it takes a session until it lets go. */
export interface HeldSession {
  context: WorkerContext;
  lease: Lease;
  signals: RunnerSignals;
  loader: AgentLoader;
  keeper: ProcessKeeper;
  background: BackgroundCalls;
}
