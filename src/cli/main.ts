#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { backupCommand, restoreCommand } from "./backup.ts";
import { demoCommand } from "./demo.ts";
import { doctorCommand } from "./doctor.ts";
import { serveCommand } from "./serve.ts";

const { version, description } = createRequire(import.meta.url)("../../package.json");

try {
  await new Command("tenantry")
    .description(description)
    .version(version)
    .addCommand(serveCommand())
    .addCommand(demoCommand())
    .addCommand(doctorCommand())
    .addCommand(backupCommand())
    .addCommand(restoreCommand())
    .parseAsync();
} catch (error) {
  console.error(error instanceof Error ? error.message : String(error));
  process.exitCode = 1;
}
// A config file may have opened connections or timers of its own, which would keep the process alive.
process.stdout.write("", () => process.stderr.write("", () => process.exit()));
