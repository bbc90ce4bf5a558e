import { once } from "node:events";
import { createServer } from "node:net";

/** Linux gives ports from 32768 up to whoever connects, or listens on port 0, so none of those stays free. */
const [FIRST, LAST] = [20_000, 32_767];

/** A port for a program that cannot pick its own. No other call gets it while this process lives, in any test process. */
export async function freePort(): Promise<number> {
  for (let port = FIRST; port <= LAST; port++) {
    // The claim is a socket in the abstract namespace, which the kernel gives up when its process ends.
    if (!(await listening({ path: `\0tenantry-test-port-${port}` }))?.unref()) continue;
    const probe = await listening({ port, host: "127.0.0.1" });
    if (!probe) continue;
    await once(probe.close(), "close");
    return port;
  }
  throw new Error(`No port from ${FIRST} to ${LAST} is free.`);
}

async function listening(address) {
  const server = createServer().listen(address);
  try {
    await once(server, "listening");
    return server;
  } catch (error) {
    if (error.code !== "EADDRINUSE") throw error;
  }
}
