import { once } from "node:events";
import { type IncomingMessage, request, type ServerResponse } from "node:http";
import type { LookupFunction } from "node:net";
import { pipeline } from "node:stream";

const HOP_BY_HOP = /^(connection|expect|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade)$/;

/** Where the network proxy has agreed to connect. */
export interface Destination {
  url: URL;
  host: string;
  port: number;
  lookup: LookupFunction;
}

/** Node throws on some headers that either side may send, so all of this runs where a throw is caught. */
export async function relay(
  incoming: IncomingMessage,
  response: ServerResponse,
  { url, lookup }: Destination,
): Promise<void> {
  const headers = {
    ...endToEnd(incoming),
    host: url.host,
    ...(incoming.headers["transfer-encoding"] && { "transfer-encoding": "chunked" }),
  };
  const outgoing = request(url.origin, {
    path: url.pathname + url.search,
    method: incoming.method,
    headers,
    lookup,
    agent: false,
  });
  response.on("close", () => outgoing.destroy());
  outgoing.on("error", () => {}).flushHeaders();
  incoming.pipe(outgoing);
  const [answer] = (await once(outgoing, "response")) as [IncomingMessage];
  response.writeHead(answer.statusCode ?? 502, endToEnd(answer));
  pipeline(answer, response, () => {});
}

export function endToEnd({ headers }: IncomingMessage): IncomingMessage["headers"] {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}
