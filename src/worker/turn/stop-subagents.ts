import type { Logger } from "pino";
import type { Subagents } from "../model/subagents.ts";
import type { SessionProcess } from "../process/session-process.ts";

/** Stops each subagent whose task somebody has ended. One that has just finished cannot be, and need not be. */
export async function stopSubagents(subagents: Subagents, process: SessionProcess, log: Logger): Promise<void> {
  for (const agentId of await subagents.newlyStopped())
    process.stopSubagent(agentId).catch((err: unknown) => log.warn({ err }, "a subagent was not stopped"));
}
