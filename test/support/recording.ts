import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { runProgram } from "./command.ts";
import { freshDataFolder } from "./database.ts";
import { root, userProject } from "./docs.ts";
import { inProcess } from "./in-process.ts";
import { cliCommand, nodeFlags } from "./server.ts";

export const call = (tool: string, order = "A-1", amount?: number) => ({ tool, input: { order, amount } });

/** A user's project with a server on its config, whose sessions can be recorded and their tests run. */
export async function recordingProject() {
  const project = userProject();
  const config = readFileSync(join(root, "test/fixtures/recorded.config.mjs"), "utf8");
  const writeConfig = (text: string) => writeFileSync(join(project, "tenantry.config.ts"), text);
  writeConfig(config);
  // The embedded database in any suite, as only its clock can move.
  const TENANTRY_DATABASE_URL = pathToFileURL(freshDataFolder()).href;
  const server = await inProcess(join(project, "tenantry.config.ts"), { TENANTRY_DATABASE_URL });
  const as = (user: string, ...roles: string[]) => server.as({ tenant: "acme", user, roles, vars: { plan: "gold" } });
  const admin = await as("ada", "admin");
  return {
    server,
    as,
    admin,
    read: (file: string) => readFileSync(join(project, file), "utf8"),
    record: (args: string[], env: object = { TENANTRY_KEY: admin.key, TENANTRY_OPERATOR_KEY: server.operatorKey }) =>
      runProgram([...cliCommand, "record", ...args], { cwd: project, env: { TENANTRY_URL: server.url, ...env } }),
    /** Runs a recorded test, on the config with this edit. */
    run(file: string, [from, to] = ["", ""]) {
      writeConfig(config.replace(from, to));
      return runProgram([process.execPath, ...nodeFlags, "--test", file], { cwd: project });
    },
  };
}
