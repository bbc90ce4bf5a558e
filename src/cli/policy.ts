import { type Command, InvalidArgumentError } from "commander";
import { parseDuration, readsAsMonths } from "../config/duration.ts";
import { EXIT } from "./exit.ts";
import { command, group, repeated, time } from "./flags.ts";
import type { Format } from "./terminal.ts";

export interface ReplayFlags extends Format {
  config: string;
  since: string;
  tenant?: string[];
  failOnChange?: true;
}

const DEFAULT_SINCE = "30d";

function agoOrTime(text: string): string {
  const ms = readsAsMonths(text) ? undefined : parseDuration(text);
  if (ms) return new Date(Math.max(0, Date.now() - ms)).toISOString();
  const given = /^\d{4}-/.test(text.trim()) && time(text.trim());
  if (given && Date.parse(given) <= Date.now()) return given;
  throw new InvalidArgumentError("Give a duration such as 30d or 12h, or a day in the past such as 2026-01-31.");
}

export function policyCommand(): Command {
  const replay = command(
    "replay",
    "list the recorded calls that a config would have judged otherwise; it runs no tool",
    "tenantry policy replay --config next.config.ts --since 30d",
    "tenantry policy replay --tenant acme --json --fail-on-change",
  )
    .option("--config <file>", "the config to try", "tenantry.config.ts")
    .option("--since <when>", `a duration ago, a day or a time (default: ${DEFAULT_SINCE})`, agoOrTime)
    .option("--tenant <id>", "only this tenant's calls; may be repeated", repeated)
    .option("--fail-on-change", "exit with 6 if any verdict would change")
    .action(async ({ since = agoOrTime(DEFAULT_SINCE), ...flags }: ReplayFlags) => {
      const { replayCalls } = await import("./replay/replay-calls.ts");
      if ((await replayCalls({ ...flags, since })) > 0 && flags.failOnChange) process.exitCode = EXIT.changed;
    });
  return group(
    "policy",
    "try a config on recorded calls, as the operator or a tenant's admin",
    ["tenantry policy replay --since 7d"],
    replay,
  );
}
