#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { allowancesCommand } from "./allowances.ts";
import { ApiError } from "./api.ts";
import { approvalsCommand } from "./approvals.ts";
import { backupCommand, restoreCommand } from "./backup.ts";
import { chatCommand } from "./chat.ts";
import { credentialsCommand } from "./credentials.ts";
import { demoCommand } from "./demo.ts";
import { devCommand } from "./dev.ts";
import { doctorCommand } from "./doctor.ts";
import { EXIT, EXIT_HELP, Exit } from "./exit.ts";
import { handoffsCommand } from "./handoffs.ts";
import { initCommand } from "./init.ts";
import { keysCommand } from "./keys.ts";
import { memoryCommand } from "./memory.ts";
import { policyCommand } from "./policy.ts";
import { recordCommand } from "./record.ts";
import { auditCommand, usageCommand } from "./reports.ts";
import { runCommand } from "./run.ts";
import { secretCommand } from "./secret.ts";
import { serveCommand } from "./serve.ts";
import { sessionsCommand } from "./sessions.ts";
import { tenantsCommand } from "./tenants.ts";
import { tell } from "./terminal.ts";
import { toolsCommand } from "./tools.ts";
import { unknownCallsCommand } from "./unknown-calls.ts";
import { usersCommand } from "./users.ts";

const { version, description } = createRequire(import.meta.url)("../../package.json");

const program = new Command("tenantry")
  .description(description)
  .version(version)
  .addHelpText(
    "after",
    `\nCommands that talk to a server find it through TENANTRY_URL, and act as TENANTRY_KEY.\n${EXIT_HELP}`,
  );
const local = [
  demoCommand,
  initCommand,
  devCommand,
  serveCommand,
  doctorCommand,
  backupCommand,
  restoreCommand,
  secretCommand,
];
const remote = [
  chatCommand,
  runCommand,
  approvalsCommand,
  handoffsCommand,
  sessionsCommand,
  recordCommand,
  credentialsCommand,
  memoryCommand,
  tenantsCommand,
  keysCommand,
  usersCommand,
  toolsCommand,
  allowancesCommand,
  unknownCallsCommand,
  policyCommand,
  auditCommand,
  usageCommand,
];
for (const make of [...local, ...remote]) program.addCommand(make());
throwOnMistakes(program);

process.stdout.on("error", ({ code, message }: NodeJS.ErrnoException) => {
  // A reader such as "head" may leave before the end. Shells report that as death by SIGPIPE.
  if (code === "EPIPE") process.exit(141);
  tell(`The output could not be written: ${message}`);
  process.exit(EXIT.failed);
});
try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) tell(error instanceof Error ? error.message : String(error));
  process.exitCode = codeOf(error);
}
// A config file may have opened connections or timers of its own, which would keep the process alive.
process.stdout.write("", () => process.stderr.write("", () => process.exit()));

function throwOnMistakes(command: Command): void {
  command.exitOverride().showHelpAfterError("Add --help to see how it is used.").commands.forEach(throwOnMistakes);
}

function codeOf(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode && EXIT.usage;
  if (error instanceof ApiError && (error.status === 401 || error.status === 403)) return EXIT.refused;
  return error instanceof Exit ? error.code : EXIT.failed;
}
