import type { IncomingMessage, ServerResponse } from "node:http";
import { finished } from "node:stream";
import { unlessLate } from "../../db/deadline.ts";
import { CLOSE_GRACE_MS, openListener } from "../listener.ts";
import type { Services } from "../services.ts";

export interface MountedGateway {
  listener(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void>;
  /** Ends open streams, gives requests under way a moment to finish, and cuts the rest. The host's other connections stay. */
  close(): Promise<void>;
}

/** The gateway inside another server, the host, which owns the port and the connections. */
export async function mountGateway(services: Services): Promise<MountedGateway> {
  const { listener, stop } = await openListener(services, services.isReady);
  const underWay = new Map<ServerResponse, Promise<void>>();

  return {
    listener(incoming, outgoing) {
      const over = new Promise<void>((resolve) => {
        const end = (): void => {
          underWay.delete(outgoing);
          incoming.socket.off("close", end);
          resolve();
        };
        finished(outgoing, end);
        // A pipelined request's response never ends if the client leaves before its turn.
        if (!outgoing.socket) incoming.socket.once("close", end);
      });
      underWay.set(outgoing, over);
      listener(incoming, outgoing);
      return over;
    },
    async close() {
      stop();
      await unlessLate(CLOSE_GRACE_MS, Promise.all(underWay.values()));
      for (const outgoing of underWay.keys()) outgoing.destroy();
    },
  };
}
