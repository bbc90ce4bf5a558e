// One request to a host that has secrets, and its answer.
import { once } from "node:events";
import { request as http, type IncomingMessage, type ServerResponse } from "node:http";
import { request as https, type RequestOptions } from "node:https";
import type { LookupFunction } from "node:net";
import { PassThrough, Readable, type Transform } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { SecureContext } from "node:tls";
import { constants, createBrotliDecompress, createUnzip } from "node:zlib";
import { endToEnd } from "../relay.ts";
import { inject, type Use } from "./inject.ts";
import type { Scrubber } from "./scrubber.ts";
import { NotRelayed, type Secret } from "./secret.ts";

/** With these a shell could have a secret sent back in pieces, or in another character set. */
const NOT_ASKED = /(^|-)range$|^accept-charset$/;
const NOT_TOLD = /^(accept-ranges|alt-svc|content-encoding|content-length)$/;
// A body of no bytes is no fault.
const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const DECODERS = new Map([
  ["gzip", unzip],
  ["x-gzip", unzip],
  ["deflate", unzip],
  ["br", (): Transform => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
]);

export interface Exchange {
  /** Whom the proxy connects to. Nothing in the request can change that. */
  origin: URL;
  path: string;
  lookup: LookupFunction;
  trusted: SecureContext;
  secrets: readonly Secret[];
  use: Use;
  scrubber: Scrubber;
}

export async function exchange(incoming: IncomingMessage, response: ServerResponse, plan: Exchange): Promise<void> {
  if (incoming.method === "TRACE") throw new NotRelayed(405, "TRACE is not passed to a host that has a secret.");
  if (/websocket/i.test(incoming.headers.upgrade ?? ""))
    throw new NotRelayed(501, "A WebSocket cannot be opened to a host that has a secret. Use plain requests.");
  await passBack(await send(incoming, response, plan), response, plan.scrubber);
}

async function send(incoming: IncomingMessage, response: ServerResponse, plan: Exchange): Promise<IncomingMessage> {
  const { origin, path, lookup } = plan;
  const asked = {
    ...Object.fromEntries(Object.entries(endToEnd(incoming)).filter(([name]) => !NOT_ASKED.test(name))),
    ...(incoming.headers["transfer-encoding"] && { "transfer-encoding": "chunked" }),
    host: origin.host,
    "accept-encoding": "identity",
  };
  // The shell's connection must outlast a failure here, to be told of it.
  const sent = incoming.iterator({ destroyOnReturn: false });
  const { headers, body } = await inject({ headers: asked, body: sent }, plan.secrets, plan.use);
  if (response.destroyed) throw new Error("The client has left.");
  const tls = { secureContext: plan.trusted, rejectUnauthorized: true };
  const options: RequestOptions = { method: incoming.method, path, headers, lookup, agent: false, ...tls };
  const outgoing = (origin.protocol === "https:" ? https : http)(origin, options);
  response.on("close", () => outgoing.destroy());
  outgoing.on("error", () => {}).on("upgrade", () => outgoing.destroy().emit("error", unreadable("an upgrade")));
  Readable.from(body, { objectMode: false })
    .on("error", (error) => outgoing.destroy(error))
    .pipe(outgoing);
  return ((await once(outgoing, "response")) as [IncomingMessage])[0];
}

async function passBack(answer: IncomingMessage, response: ServerResponse, scrubber: Scrubber): Promise<void> {
  const { statusCode = 502, statusMessage = "", headers } = answer;
  const { "content-encoding": packing = "", "transfer-encoding": transfer = "chunked" } = headers;
  const encoding = packing.toLowerCase().replace(/^identity$/, "");
  const decoder = DECODERS.get(encoding);
  if ((encoding && !decoder) || transfer.toLowerCase() !== "chunked") throw unreadable("an unknown encoding");
  // Some APIs page through rows with this status.
  if (statusCode === 206 && /^bytes/i.test(headers["content-range"] ?? "bytes")) throw unreadable("a range of bytes");

  // A client that asks only for the head wants the length.
  const kept = endToEnd(answer);
  const isTold = (name: string): boolean =>
    Object.hasOwn(kept, name) &&
    (!NOT_TOLD.test(name) || (name === "content-length" && response.req.method === "HEAD"));
  const told = answer.rawHeaders.filter((_, at, all) => isTold((all[at - (at % 2)] as string).toLowerCase()));
  const [message, ...fields] = await Promise.all([statusMessage, ...told].map((text) => scrubber.text(text)));
  response.writeHead(statusCode, message, fields).flushHeaders();
  // Trailers are left behind.
  await pipeline(answer, decoder?.() ?? new PassThrough(), (chunks) => scrubber.stream(chunks), response);
}

const unreadable = (what: string): NotRelayed =>
  new NotRelayed(502, `The host answered with ${what}, which cannot be searched for secrets.`);
