import type { IncomingMessage, ServerResponse } from "node:http";
import { ConfigError } from "./config/config-error.ts";
import type { Config } from "./config/define.ts";
import { suggest } from "./config/suggest.ts";
import { mountGateway } from "./gateway/host/mount-gateway.ts";
import type { ServeOptions, Server } from "./serve.ts";
import { startServer } from "./start-server.ts";

export interface SignedInUser {
  /** Created the first time that it is seen. */
  tenant: string | number;
  user: string | number;
  /** `admin` among them manages the tenant. Default: none. */
  roles?: readonly string[] | null | undefined;
  /** What others see them called, when they answer in a handoff. */
  name?: string | null | undefined;
}

type Answer = SignedInUser | null | undefined;

export interface HandlerOptions extends Pick<ServeOptions, "data" | "env"> {
  /** What clients put before `/v1`, such as `/agents`. Default: nothing. */
  basePath?: string;
  /** Who is signed in, if anybody. It gets the request that `listener` got, and is asked again while a stream is open. */
  authenticate?(request: IncomingMessage): Answer | Promise<Answer>;
  /** With `gateway`, agents run in other processes. Default: `all`. */
  role?: "all" | "gateway";
}

export interface Handler extends Omit<Server, "url"> {
  /** Answers a request. It resolves when the response is over, and never rejects. */
  listener(request: IncomingMessage, response: ServerResponse): Promise<void>;
}

export async function createHandler(config: Config, options: HandlerOptions = {}): Promise<Handler> {
  const mistakes = mistakesIn(options);
  if (mistakes.length > 0) throw ConfigError.listing("The call of createHandler", mistakes);
  const { data, role, env } = options;
  const mounting = {
    basePath: options.basePath?.replace(/\/$/, "") || undefined,
    askHost: options.authenticate?.bind(options),
  };
  const { gateway, operatorKey, sandbox, close } = await startServer(config, {
    data,
    role,
    env,
    openGateway: (services) => mountGateway({ ...services, ...mounting }),
  });
  return { listener: gateway.listener, operatorKey, sandbox, close };
}

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

/** Each option's test, and what to give instead. */
const OPTIONS: Record<keyof HandlerOptions, [(value: unknown) => boolean, string]> = {
  basePath: [
    (value) => typeof value === "string" && /^(\/(?!\.\.?(\/|$))[\w.~@-]+)*\/?$/.test(value),
    'a path such as "/agents", which starts with "/" and has no pattern, query or host',
  ],
  authenticate: [(value) => typeof value === "function", "a function from a request to { tenant, user, roles }"],
  data: [(value) => typeof value === "string" && value !== "", "the path of a folder"],
  env: [isObject, "an object of variables, such as process.env"],
  role: [(value) => value === "all" || value === "gateway", '"all" or "gateway". A worker serves no API: use serve'],
};

function mistakesIn(options: unknown): string[] {
  if (!isObject(options)) return ["Its second argument must be an object, such as { basePath, authenticate }."];
  return Object.entries(options).flatMap(([name, value]) => {
    if (!Object.hasOwn(OPTIONS, name)) return `There is no option "${name}". ${suggest(name, Object.keys(OPTIONS))}`;
    const [fits, expected] = OPTIONS[name as keyof HandlerOptions];
    return value === undefined || fits(value) ? [] : `${name} must be ${expected}.`;
  });
}
