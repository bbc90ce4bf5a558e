import { join } from "node:path";
import type { Providers } from "../egress/providers/providers.ts";
import type { OpenConfig } from "./open-config.ts";

/** What a server is connected to, a line for each. No line holds a password or a key. */
export function bannerOf({ runs }: OpenConfig, databaseUrl: string | undefined, dataFolder: string): string[] {
  const database = databaseUrl ? describePostgres(databaseUrl) : `embedded, in ${join(dataFolder, "database")}`;
  return [
    ...(runs ? describeProviders(runs.providers) : []),
    `Database: ${database}`,
    ...(runs ? [`Sandbox: ${runs.sandbox.summary}`] : []),
  ];
}

function describeProviders({ default: chosen, named }: Providers): string[] {
  const lines = [...named].map(
    ([name, provider]) => `Model: ${provider.url} (the provider ${name}${provider === chosen ? ", the default" : ""})`,
  );
  return chosen && ![...named.values()].includes(chosen) ? [`Model: ${chosen.url}`, ...lines] : lines;
}

/** It is built from the harmless parts, since a password can be in the query as well as before the "@". */
export function describePostgres(given: string): string {
  // The driver also takes a URL with a login and no host.
  const url = [given, given.replace("@/", "@localhost/")].find((each) => URL.canParse(each));
  // An "@" after the host means that a "/", "?" or "#" in the password was not escaped.
  if (!url || /^[^/]*\/\/[^/?#]*[/?#].*@/s.test(url)) return "PostgreSQL, at TENANTRY_DATABASE_URL";
  const { hostname, port, pathname, searchParams } = new URL(url);
  const host = searchParams.get("host") ?? (hostname.replace(/%2F/gi, "/") || "localhost");
  const name = pathname.length > 1 ? `, database ${pathname.slice(1)}` : "";
  return `PostgreSQL at ${host}:${searchParams.get("port") ?? (port || 5432)}${name}`;
}
