import { Command } from "commander";
import type { Check } from "./checks.ts";

export function doctorCommand(): Command {
  return new Command("doctor")
    .description("check the config, sandbox, database, model endpoint and host settings")
    .option("--config <file>", "the config file", "./tenantry.config.ts")
    .option("--data <dir>", "the data folder", "./.tenantry")
    .option("--json", "print JSON")
    .addHelpText("after", "\nExits with 1 if a check fails.\n\nExample:\n  TENANTRY_MODEL_KEY=... tenantry doctor")
    .action(run);
}

async function run({ config, data, json }: { config: string; data: string; json?: true }): Promise<void> {
  const { runChecks } = await import("./checks.ts");
  const checks: Check[] = [];
  for await (const check of runChecks(config, data)) {
    checks.push(check);
    if (!json)
      console.log(
        `${check.status.padEnd(9)}${check.name.padEnd(15)}${check.detail.replaceAll("\n", `\n${" ".repeat(24)}`)}`,
      );
  }
  if (json) console.log(JSON.stringify(checks, null, 2));
  if (checks.some(({ status }) => status === "failed")) process.exitCode = 1;
}
