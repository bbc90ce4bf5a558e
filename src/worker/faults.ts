import { LeaseLost } from "../sessions/dispatch/lease.ts";
import type { WorkerContext, WorkerOptions } from "./context.ts";

/** The values of `worker_faults_total`'s label. */
export type FaultPlace =
  | "checkpoint"
  | "chore"
  | "close_process"
  | "gate"
  | "job"
  | "measure_process"
  | "meter"
  | "model_proxy"
  | "network_proxy"
  | "prepare_turn"
  | "stream";

export function faultReporter({ log, metrics }: Pick<WorkerOptions, "log" | "metrics">): WorkerContext["fault"] {
  return (where, error) => {
    // Losing a session is no fault, and its runner finds out by itself.
    if (error instanceof LeaseLost) return;
    metrics.faults.inc({ where });
    log.warn({ err: error, where }, `a fault in: ${where}`);
  };
}
