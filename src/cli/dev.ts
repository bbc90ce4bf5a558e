import type { Command } from "commander";
import { DEV_DATA } from "./api.ts";
import { type ServerFlags, serverCommand } from "./server-flags.ts";

export function devCommand(): Command {
  return (
    serverCommand("dev", { config: "./tenantry.config.ts", data: DEV_DATA })
      .description("serve a config on this machine with ready-made users, and reload it as you edit")
      .addHelpText("after", "\nExample:\n  TENANTRY_MODEL_KEY=... tenantry dev")
      // Loaded here so that --help and other commands do not wait for the whole server.
      .action(async (flags: ServerFlags) => (await import("./dev/run-dev.ts")).runDev(flags))
  );
}
