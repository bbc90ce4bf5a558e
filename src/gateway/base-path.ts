// Some frameworks take the mount's path off a request's `url`, and some leave it on. Express and its kin keep the whole in
// `originalUrl`. The request is the host's, so nothing here changes it.
import type { IncomingMessage } from "node:http";
import type { Http } from "./context.ts";

/** The path that routes match, given that of the request's `url`. */
export function routedPath(path: string, incoming: IncomingMessage | undefined, basePath: string | undefined): string {
  if (!basePath) return path;
  // The original first, or a `basePath` of "/v1" would be taken off twice.
  const whole = [originalPath(incoming), path].find((each) => `${each}/`.startsWith(`${basePath}/`));
  return whole === undefined ? path : whole.slice(basePath.length) || "/";
}

/** The path as the client sent it. */
export function sentPath(http: Http): string {
  return originalPath(http.env.incoming) ?? new URL(http.req.url).pathname;
}

function originalPath(incoming: (IncomingMessage & { originalUrl?: unknown }) | undefined): string | undefined {
  const url = incoming?.originalUrl;
  return typeof url === "string" && url.startsWith("/") ? new URL(`http://host${url}`).pathname : undefined;
}
