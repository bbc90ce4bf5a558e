// Outside services at which each user has an account of their own.
import type { z } from "zod";
import { filledText, httpUrl, type Keys, list, named, oneOf, section } from "./fields.ts";

/** Your application's registration with a service, for the authorization code flow. */
export interface OAuthConfig {
  /** Parameters in it are kept, such as `?access_type=offline`. */
  authorizationUrl: string;
  tokenUrl: string;
  clientId: string;
  clientSecret?: string;
  /** How `clientSecret` is sent. Default: "client_secret_basic". */
  clientAuth?: "client_secret_basic" | "client_secret_post";
  scopes?: readonly string[];
  /** The resource indicator of RFC 8707, which MCP servers ask for. */
  resource?: string;
}

export interface ServiceConfig {
  /** A call to this URL, or to a path below it, needs the caller's credential. */
  url: string;
  /** Without it, users store a token. */
  oauth?: OAuthConfig;
}

const oauth = section("an object with authorizationUrl, tokenUrl and clientId", {
  authorizationUrl: httpUrl("the URL at which users sign in to the service"),
  tokenUrl: httpUrl("the URL of the service's token endpoint"),
  clientId: filledText("your application's id at the service"),
  clientSecret: filledText("your application's secret").optional(),
  clientAuth: oneOf(["client_secret_basic", "client_secret_post"]).default("client_secret_basic"),
  scopes: list("a list of scopes", filledText("a scope")),
  resource: filledText("the URL of the resource").optional(),
} satisfies Keys<OAuthConfig>);

const service = section('a service, such as { url: "https://api.github.com" }', {
  url: httpUrl("the URL of the service's API"),
  oauth: oauth.optional(),
} satisfies Keys<ServiceConfig>);

export const services = named("an object of services by name", 64, service)
  .default({})
  .transform((all) => Object.entries(all).map(([name, each]) => ({ name, ...each })));

export type Service = z.output<typeof services>[number];
export type OAuth = z.output<typeof oauth>;
