import { fileURLToPath } from "node:url";
import { bundledCli } from "./bundle.ts";
import type { Child } from "./child.ts";
import { freshDataFolder } from "./database.ts";
import { builtEnvironment, programGroup } from "./programs.ts";
import { tempDir } from "./temp-dir.ts";

export const cliPath = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
/** These processes live for seconds, so V8's optimising compilers would cost more processor time than they save. */
export const nodeFlags = ["--no-opt", "--liftoff-only"];
export const cliCommand = [process.execPath, ...nodeFlags, bundledCli];
export const listening = /^Tenantry is listening on (\S+)\n/m;
export const modelKey = "test-model-key";
const operatorKey = "test-operator-key-0123456789abcdef0123456789";

export interface ServerOptions {
  /** The path of a config file. */
  config: string;
  /** Default: a new folder. */
  data?: string;
  modelUrl: string;
  /** Default: the embedded database. */
  databaseUrl?: string;
  role?: "all" | "gateway" | "worker";
  /** Default: any free port. */
  port?: number;
  /** Adds to the built environment. `undefined` takes a variable out. */
  env?: Record<string, string | undefined>;
  /** The command that stands for `tenantry`, given the folders that the server will write to. */
  program?(folders: string[]): string[];
}

export interface SpawnedServer extends Child {
  url: string;
  operatorKey: string;
  data: string;
  /** The server's TMPDIR. */
  tmp: string;
  /** Drains it if it still runs, then starts it on the same port and folders. Updates this object and gives it back. */
  restart(): Promise<SpawnedServer>;
}

/** Runs `tenantry serve` from the build. If it ends before it listens, this rejects with its output. */
export async function spawnServer(options: ServerOptions): Promise<SpawnedServer> {
  const { config, data = options.databaseUrl ? tempDir() : freshDataFolder(), role = "all" } = options;
  const base = builtEnvironment();
  const env = Object.entries({
    ...base,
    // Tests count processes.
    TENANTRY_SPARES: "0",
    TENANTRY_MODEL_KEY: modelKey,
    TENANTRY_MODEL_URL: options.modelUrl,
    TENANTRY_DATABASE_URL: options.databaseUrl,
    TENANTRY_OPERATOR_KEY: operatorKey,
    TENANTRY_SECRET: "test-secret-0123456789abcdef0123456789",
    ...options.env,
  }).filter((entry): entry is [string, string] => entry[1] !== undefined);
  const program = options.program?.([base.HOME, base.TMPDIR]) ?? cliCommand;

  // Every life is ended with the scope of the first, so a test may restart a server that its file shares.
  const { start } = programGroup();
  const launch = async (port: number | string) => {
    const flags = ["--config", config, "--data", data, "--port", String(port), "--role", role];
    const command = [...program, "serve", ...flags];
    const child = start(command, { env: Object.fromEntries(env), cwd: base.HOME });
    return { ...child, url: (await child.waitFor(listening))[1] as string };
  };
  const server: SpawnedServer = {
    ...(await launch(options.port ?? 0)),
    operatorKey,
    data,
    tmp: base.TMPDIR,
    async restart() {
      await server.kill();
      return Object.assign(server, await launch(new URL(server.url).port));
    },
  };
  return server;
}
