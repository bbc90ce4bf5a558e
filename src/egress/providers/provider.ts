// A provider is an adapter behind the model proxy. The agent's process always speaks the plain Messages API.
import type { Dispatcher } from "undici";
import type { SplitBody } from "../conversation/messages.ts";
import type { ProviderFailure } from "../failure.ts";
import type { Dialect } from "./dialects.ts";

/** A request of the plain Messages API, fitted to the provider's dialect. */
export interface Outgoing {
  path: string;
  /** Those of the sender's that may go on. */
  headers: Record<string, string>;
  body: SplitBody;
}

/** The same as its provider takes it, but for the credentials. */
export interface Written {
  url: string;
  headers: Record<string, string>;
  body: Buffer;
}

export interface Authorization {
  headers: Record<string, string>;
  /** What an error must not repeat. */
  secrets: string[];
  /** Set if the credentials were kept from an earlier request, so that newer ones may be had. */
  forget?: (() => void) | undefined;
}

export type Authorize = (request: Written, signal: AbortSignal) => Authorization | Promise<Authorization>;

/** What differs from one type of provider to the next. */
export interface Adapter {
  /** In OpenTelemetry's words. */
  system: string;
  url: string;
  dialect: Dialect;
  /** Undefined if the provider's id for the model cannot be told from the model's own. */
  defaultId(model: string): string | undefined;
  /** Whether the cloud charges a tenth more for keeping this model's requests in a region. */
  isRegional(id: string): boolean;
  write(request: Outgoing, id: string): Written;
  authorize: Authorize;
}

/** Where a provider was set up, and what it may do. */
export interface Origin {
  /** For metrics and traces: its name in the config, "default" or "own". */
  label: string;
  /** What a message calls one of its settings. */
  nameOf(setting: "url" | "key" | "credentials" | "models"): string;
  /** For one that a tenant chose, the address guard. All of its requests go through this. */
  dispatcher?: Dispatcher | undefined;
  /** Runs a function of the config. */
  contain?: (<Result>(work: () => Result) => Result) | undefined;
  /** Told of what such a function throws. */
  threw?: ((error: unknown) => void) | undefined;
}

export interface Provider extends Origin, Pick<Adapter, "system" | "url" | "dialect" | "authorize"> {
  /** Where its key came from, for the message when that is refused. */
  keyName: string;
  /** The keys of its `models`. */
  listedModels: string[];
  /** Gives a failure for a request that cannot be sent. */
  write(request: Outgoing): Written | ProviderFailure;
  priceFactor(model: string): number;
}

export const isCount = ({ path }: Pick<Outgoing, "path">): boolean => path.startsWith("/v1/messages/count_tokens");

/** A cloud's own host is often pasted without the path that its API is under. */
export function withRoot(url: string, hosts: RegExp, root: string): string {
  const { hostname, pathname } = new URL(url);
  return pathname === "/" && hosts.test(hostname) ? url + root : url;
}

export function keyIn(header: "x-api-key" | "authorization", key: string): Authorization {
  return { headers: { [header]: header === "authorization" ? `Bearer ${key}` : key }, secrets: [key] };
}
