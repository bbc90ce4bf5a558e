import type { CallResult } from "../../db/tables/calls.ts";
import { type CallRequest, isDelegation } from "../../gate/call-request.ts";
import type { Gate } from "../../gate/gate.ts";
import type { Report } from "../../harness/host.ts";
import type { EventBody } from "../../sessions/log/events.ts";
import type { ModelTraffic } from "../model/model-traffic.ts";
import { errorOf } from "../model/step-events.ts";
import { orderedReports } from "./ordered-reports.ts";
import type { TurnWatch } from "./turn-watch.ts";

export type ProcessError = (Report & { type: "ended" })["error"];

interface Hearers {
  traffic: ModelTraffic;
  gate: Gate;
  spans: TurnWatch;
  stopSubagents(): Promise<void>;
  publish(body: EventBody): void;
  ended(error: ProcessError): void;
  gateFailed(error: unknown): void;
  crash(cause: unknown): void;
}

/** Passes each thing that a process reports to the part of its turn that must hear of it. */
export function reportTaker(hearers: Hearers): (report: Report) => void {
  const { traffic, gate, spans, stopSubagents, publish, ended, gateFailed, crash } = hearers;
  const { open, subagents } = traffic;

  async function observe(call: CallRequest, result: CallResult): Promise<void> {
    if (isDelegation(call)) subagents.end(call.toolUseId);
    await gate.observe(subagents.withTask(call), result);
  }

  return orderedReports(open, (report) => {
    switch (report.type) {
      case "step":
        open.claim(report.id);
        break;
      case "result":
        spans.callEnds(report.call, report.result.isError);
        observe(report.call, report.result).catch(gateFailed);
        break;
      case "delegated":
        subagents.start(report.agentId, report.toolUseId).then(stopSubagents).catch(crash);
        break;
      case "compacted":
        publish({ type: "agent.thread_context_compacted" });
        break;
      case "retrying":
        publish({
          type: "session.error",
          error: errorOf(traffic.last.failure ?? { message: "The model request failed." }),
        });
        break;
      case "ended":
        ended(report.error);
        break;
      case "lost":
        crash(new Error(report.cause));
    }
  });
}
