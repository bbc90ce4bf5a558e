import { Command, InvalidArgumentError, Option } from "commander";

export interface ServerFlags {
  config: string;
  data: string;
  host: string;
  port: number;
  role: "all" | "gateway" | "worker";
}

/** A command that takes the flags of a server. */
export function serverCommand(name: string, defaults: Pick<ServerFlags, "config" | "data">): Command {
  return new Command(name)
    .option("--config <file>", "the config file", filled, defaults.config)
    .option("--data <dir>", "the data folder", filled, defaults.data)
    .option("--host <host>", "the address to listen on", filled, "127.0.0.1")
    .option("--port <port>", "the port to listen on; 0 picks a free one", port, 7400)
    .addOption(
      new Option("--role <role>", "what this process runs").choices(["all", "gateway", "worker"]).default("all"),
    );
}

/** An unset shell variable gives an empty value, and an empty host would listen on every address. */
function filled(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("Give a value, or leave the flag out.");
  return value;
}

function port(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) > 65_535) throw new InvalidArgumentError("Give a number from 0 to 65535.");
  return Number(value);
}
