import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { defer } from "./cleanup.ts";

/** An HTTP server of the test's own, which keeps what it is sent. */
export async function loopbackServer(handle) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const request = {
      method: incoming.method,
      url: incoming.url,
      headers: incoming.headers,
      body: await text(incoming),
    };
    requests.push(request);
    await handle(request, response, incoming);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  defer(close);
  const { port } = server.address();
  return { url: `http://127.0.0.1:${port}`, port, requests, server, close };
}
