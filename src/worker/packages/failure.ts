import { stripVTControlCharacters } from "node:util";
import { Refusal } from "../../db/refusal.ts";

const SHOWN_CHARS = 2000;

/** An install that ran and did not succeed. `causes` are what the worker saw, beside what the installer printed. */
export class InstallFailed extends Refusal {
  constructor(causes: readonly string[], output: string) {
    const plain = stripVTControlCharacters(output).replace(/[^\P{Cc}\n\t]/gu, "");
    const end = plain.trim().slice(-SHOWN_CHARS).toWellFormed();
    const parts = ["The packages could not be installed. The next message tries again.", ...causes];
    super("invalid", [...parts, ...(end ? [`The installer's output ends:\n${end}`] : [])].join(" "));
  }
}
