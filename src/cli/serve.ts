import { join } from "node:path";
import type { Command } from "commander";
import { type ServerFlags, serverCommand } from "./server-flags.ts";
import { stopSignal } from "./stop-signal.ts";
import { print } from "./terminal.ts";

export function serveCommand(): Command {
  return serverCommand("serve", { config: "./tenantry.config.ts", data: "./.tenantry" })
    .description("serve the agents in a config file")
    .addHelpText("after", "\nExample:\n  TENANTRY_MODEL_KEY=... tenantry serve --port 8080")
    .action(run);
}

async function run({ config, ...options }: ServerFlags): Promise<void> {
  // Loaded here so that --help and other commands do not wait for the whole server.
  const [{ loadConfig }, { startOnPort }] = await Promise.all([import("../config/load.ts"), import("../serve.ts")]);
  const agents = await loadConfig(config);
  const stopped = stopSignal();
  const server = await startOnPort(agents, options);
  for (const line of server.banner()) print(line);
  console.log(`Tenantry is listening on ${server.gateway.url}`);
  if (options.role !== "worker" && !process.env.TENANTRY_OPERATOR_KEY?.trim())
    console.log(
      `Open that in a browser for the console. The operator's key is in ${join(options.data, "operator-key")}`,
    );
  await stopped;
  await server.close();
}
