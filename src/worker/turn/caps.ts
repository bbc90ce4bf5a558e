import type { Caps } from "../../config/settings.ts";
import { type Ending, failure } from "../../sessions/state/ending.ts";
import { OverQuota } from "../../workspace/quota.ts";
import { MAX_PATH_BYTES } from "../../workspace/scan.ts";

export type Cap = keyof Caps | "path" | OverQuota;

const megabytes = (bytes: number): string => `${Math.round(bytes / 2 ** 20)} MB`;

/** The end of a turn whose session has hit a cap, or whose tenant has filled its quota. */
export function capHit(cap: Cap, caps: Caps): Ending {
  if (cap instanceof OverQuota)
    return failure(`The turn was stopped, and its last changes to files were not saved. ${cap.message}`);
  if (cap === "path")
    return failure(
      `The session made a path of over ${MAX_PATH_BYTES} bytes, so the turn was stopped. Use shorter names.`,
    );
  const what = {
    memory: `${megabytes(caps.memory)} of memory`,
    processes: `${caps.processes} processes and threads`,
    tmp: `${megabytes(caps.tmp)} of temporary files`,
    fileSize: `${megabytes(caps.fileSize)} in one file`,
    workspace: `${megabytes(caps.workspace)} of files`,
    turn: `${caps.turn / 1000} seconds for one turn`,
  }[cap];
  return failure(
    `The session hit its cap of ${what}, so the turn was stopped. Ask for less, or have the operator raise caps.${cap}.`,
  );
}
