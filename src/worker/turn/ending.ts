import { COMPLETED, type Ending, failure, refusalIn } from "../../sessions/state/ending.ts";
import { lostFiles } from "../model/lost-files.ts";
import type { ModelTraffic } from "../model/model-traffic.ts";
import { errorOf } from "../model/step-events.ts";
import type { Work } from "./work.ts";

/** How a turn ended, from its last model request and the error that the CLI gave, if any. */
export function endingOf(work: Work, { last, stepped }: ModelTraffic, error: string | undefined): Ending {
  const { response, failure: cause } = last;
  if (response?.stop_reason === "refusal") return { stop: { type: "refusal" }, details: refusalIn(response) };
  if (error === undefined) return COMPLETED;
  if (!cause) return failure(error);
  // The CLI goes on without the files of a message that was too large.
  const lost = cause.status === 413 && !stepped && !work.lastStep ? [...work.fileNames.values()] : [];
  return failure(lostFiles("did not get", lost, cause.message) ?? cause.message, errorOf(cause).type);
}
