import type { Config } from "./config/define.ts";
import type { ProviderOptions } from "./egress/providers/providers.ts";
import { startGateway } from "./gateway/start-gateway.ts";
import { startServer } from "./start-server.ts";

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
  { host = "127.0.0.1", port = 7400, data, role, env }: ServeOptions = {},
  diverts?: ProviderOptions["diverts"],
): Promise<Server> {
  const { gateway, ...server } = await startServer(config, {
    data,
    role,
    env,
    diverts,
    openGateway: (services) => startGateway({ ...services, host, port }),
  });
  return { url: gateway.url, ...server };
}
