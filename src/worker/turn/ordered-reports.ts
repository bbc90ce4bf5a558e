import { isDelegation } from "../../gate/call-request.ts";
import type { Report } from "../../harness/host.ts";
import type { OpenRequests } from "../model/open-requests.ts";

/**
 * Passes a process's reports on in order. A delegation's result waits until its thread's last step is recorded, since that step is the
 * thread's report. Later reports wait behind it: with the next step journalled first, a crash would leave the call with no result for good.
 */
export function orderedReports(open: OpenRequests, take: (report: Report) => void): (report: Report) => void {
  const waiting: Report[] = [];
  const passOn = async (): Promise<void> => {
    for (let next = waiting[0]; next; next = waiting[0]) {
      if (next.type === "result" && isDelegation(next.call) && open.behind) await open.caughtUp();
      take(next);
      waiting.shift();
    }
  };
  return (report) => {
    if (report.type === "lost") take(report);
    else if (waiting.push(report) === 1) void passOn();
  };
}
