import { Command } from "commander";
import type { Check } from "./checks.ts";
import { print, printJson } from "./terminal.ts";

interface Flags {
  config: string;
  data: string;
  live?: true;
  provider?: string;
  model?: string;
  json?: true;
}

export function doctorCommand(): Command {
  return new Command("doctor")
    .description(
      "check the config, sandbox, database, S3, model providers, packages, notices, issuers and host settings",
    )
    .option("--config <file>", "the config file", "./tenantry.config.ts")
    .option("--data <dir>", "the data folder", "./.tenantry")
    .option("--live", "also try a paused conversation with each agent's model; says first the most that it spends")
    .option("--provider <name>", "try only this one of the config's providers, also with --live")
    .option("--model <id>", "the model to try for agents whose model is a function")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      "\nExits with 1 if a check fails.\n\nExample:\n  TENANTRY_MODEL_KEY=... tenantry doctor --live",
    )
    .action(run);
}

async function run({ config, data, live, provider, model, json }: Flags): Promise<void> {
  const { runChecks } = await import("./checks.ts");
  const checks: Check[] = [];
  for await (const check of runChecks(config, data, live === true, { only: provider?.trim(), model: model?.trim() })) {
    checks.push(check);
    if (!json)
      print(
        `${check.status.padEnd(9)}${check.name.padEnd(14)} ${check.detail.replaceAll("\n", `\n${" ".repeat(24)}`)}`,
      );
  }
  if (json) printJson(checks);
  if (checks.some(({ status }) => status === "failed")) process.exitCode = 1;
}
