// The one way out for every address that a tenant or an agent chose.
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import type { LookupFunction } from "node:net";
import { Agent, buildConnector, type Dispatcher, fetch } from "undici";
import { hostOf, matchesHost, portOf } from "./hosts.ts";
import { isPublicAddress } from "./public-address.ts";

const MAX_RESPONSE_BYTES = 32 * 2 ** 20;
/** A model's longest answer takes some 40 MB when each token is a frame of its own. */
const MAX_STREAM_BYTES = 64 * 2 ** 20;

export class AddressRefused extends Error {}

export interface Guard {
  /** Resolves a host and checks every address. Connect with the `lookup` it gives, so that DNS cannot answer twice. */
  resolve(host: string, port: number): Promise<LookupFunction>;
  /** Each connection is checked, so each redirect is. */
  fetch: typeof globalThis.fetch;
  /** For undici's `request`, where a caller has time limits of its own. It follows no redirect. */
  dispatcher: Dispatcher;
  close(): Promise<void>;
}

export function checkAddresses(
  privateHosts: readonly string[],
  host: string,
  port: number,
  found: readonly LookupAddress[],
): void {
  if (matchesHost(privateHosts, host, port)) return;
  if (found.every(({ address }) => isPublicAddress(address) || matchesHost(privateHosts, address, port))) return;
  throw new AddressRefused(`${host} is not a public address. The operator can allow it with privateHosts.`);
}

export function addressGuard(privateHosts: readonly string[]): Guard {
  const resolve: Guard["resolve"] = async (host, port) => {
    const found = await lookup(host, { all: true });
    checkAddresses(privateHosts, host, port, found);
    const [{ address, family }] = found as [LookupAddress];
    return (_host, { all }, answer) =>
      process.nextTick(() => (all ? answer(null, found) : answer(null, address, family)));
  };
  const dispatcher = new Agent({
    maxResponseSize: MAX_STREAM_BYTES,
    connect(options, connected) {
      const url = new URL(`${options.protocol}//${options.host}`);
      resolve(hostOf(url), portOf(url)).then(
        (pinned) => buildConnector({ lookup: pinned })(options, connected),
        (error: Error) => connected(error, null),
      );
    },
  });
  const guarded = async (url: string | URL, init: object): Promise<Response> => {
    const { body, status, headers } = await fetch(url, { ...init, dispatcher });
    // Counted here, after any decompression.
    let size = 0;
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform(data, stream) {
        size += data.length;
        if (size > MAX_RESPONSE_BYTES) throw new Error(`the answer is over ${MAX_RESPONSE_BYTES / 2 ** 20} MiB`);
        stream.enqueue(data);
      },
    });
    return new Response(body?.pipeThrough(counter), { status, headers: [...headers] });
  };
  return { resolve, fetch: guarded as typeof globalThis.fetch, dispatcher, close: () => dispatcher.destroy() };
}

/** `fetch` says only "fetch failed", and keeps the reason in `cause`. */
export function describeFetchError(error: unknown): string {
  const { message, code } = Object(Object(error).cause ?? error) as NodeJS.ErrnoException;
  return message || String(code ?? error);
}
