import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport, SseError } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { realNow } from "../db/real-time.ts";
import { describeFetchError } from "../net/guard.ts";
import type { McpServer } from "./mcp-server.ts";

const CONNECT_MS = 15_000;
const GOODBYE_MS = 2000;
/** The answers to `initialize` after which the MCP specification has a client try the older HTTP+SSE transport. */
const MAYBE_OLDER = [400, 404, 405];

/** The server turned the credential down, or there is none to be had. */
export class NotAuthorized extends Error {}
/** The credential could not be had just now. Nothing was sent. */
export class TokenUnavailable extends NotAuthorized {}

export class NoAnswer extends Error {}

/** Rejects within 15 seconds if the server does not answer. */
export async function connect({ address }: McpServer, authorizedFetch: typeof fetch): Promise<Client> {
  const deadline = realNow() + CONNECT_MS;
  if (!("url" in address)) return open(new StdioClientTransport({ ...address, stderr: "ignore" }), deadline);

  // The older transport keeps only the text of an error, and loses its class.
  let refusal: NotAuthorized | undefined;
  const options = {
    requestInit: { headers: address.headers },
    fetch: (url: string | URL, init?: RequestInit): Promise<Response> =>
      authorizedFetch(url, init).catch((error: unknown) => {
        if (error instanceof NotAuthorized) refusal = error;
        throw error;
      }),
  };
  try {
    return await open(new StreamableHTTPClientTransport(new URL(address.url), options), deadline);
  } catch (error) {
    if (!(error instanceof StreamableHTTPError && MAYBE_OLDER.includes(error.code ?? 0))) throw error;
    // This transport refuses an endpoint of another origin, so no credential goes there (see mcp-connection.test.ts).
    return open(new SSEClientTransport(new URL(address.url), options), deadline).catch((older: unknown) => {
      throw refusal ?? new Error(`it answered ${error.code}, and HTTP+SSE failed too (${describeFetchError(older)})`);
    });
  }
}

/** Ends the session at the server, if it has one and answers soon, and closes the connection. Never rejects. */
export async function disconnect(client: Client): Promise<void> {
  const { transport } = client;
  if (transport instanceof StreamableHTTPClientTransport)
    await within(GOODBYE_MS, transport.terminateSession()).catch(() => {});
  await client.close().catch(() => {});
}

async function open(transport: Transport, deadline: number): Promise<Client> {
  const client = new Client({ name: "tenantry", version: "1" });
  try {
    await within(deadline - realNow(), client.connect(transport));
  } catch (error) {
    void client.close().catch(() => {});
    throw error;
  }
  // An HTTP+SSE session ends with its stream. Left open, the transport would go on in a new one that nobody initialized.
  client.onerror = (error) => {
    // The transport sets its timer for that just after this call, and closing must come later to clear it.
    if (error instanceof SseError) queueMicrotask(() => void client.close());
  };
  return client;
}

/** Stops waiting for `work` when the time is up or the signal is aborted. The work itself goes on. */
export function within<T>(ms: number, work: Promise<T>, signal?: AbortSignal): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  let interrupt = (): void => {};
  return new Promise<T>((resolve, reject) => {
    timer = setTimeout(() => reject(new NoAnswer("it did not answer in time")), ms);
    interrupt = () => reject(new Error("the wait for it was interrupted"));
    if (signal?.aborted) interrupt();
    signal?.addEventListener("abort", interrupt);
    work.then(resolve, reject);
  }).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", interrupt);
  });
}
