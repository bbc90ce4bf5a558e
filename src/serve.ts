import type { Config } from "./config/define.ts";
import type { ProviderOptions } from "./egress/providers/providers.ts";
import { type Gateway, startGateway } from "./gateway/start-gateway.ts";
import { type Started, type StartOptions, startServer } from "./start-server.ts";

export interface ServeOptions {
  /** The data folder. Default: `.tenantry`. */
  data?: string;
  /** Default: `127.0.0.1`. */
  host?: string;
  /** Default: 7400. With 0, any free port. */
  port?: number;
  /** Default: `all`. */
  role?: "all" | "gateway" | "worker";
  /** Where the `TENANTRY_*` variables are read from. Default: `process.env`. */
  env?: Readonly<Record<string, string | undefined>>;
}

export interface Server {
  url: string;
  operatorKey: string;
  /** The isolation in force, in words. Undefined for a gateway, which runs no agent. */
  sandbox: string | undefined;
  /** Lets running turns end, or hands them over, and then stops. */
  close(): Promise<void>;
}

/** `diverts` is for the test server and the demo, and is no part of the package's own `serve`. */
export async function serve(
  config: Config,
  { host, port, data, role, env }: ServeOptions = {},
  diverts?: ProviderOptions["diverts"],
): Promise<Server> {
  const { gateway, operatorKey, sandbox, close } = await startOnPort(config, { host, port, data, role, env, diverts });
  return { url: gateway.url, operatorKey, sandbox, close };
}

/** The same, with all that the command line needs of a server. */
export function startOnPort(
  config: Config,
  { host = "127.0.0.1", port = 7400, ...options }: ServeOptions & StartOptions,
): Promise<Started<Gateway>> {
  return startServer(config, { ...options, openGateway: (services) => startGateway({ ...services, host, port }) });
}
