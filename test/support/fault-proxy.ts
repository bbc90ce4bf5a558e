import { once } from "node:events";
import { createServer, request as send } from "node:http";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { defer } from "./cleanup.ts";

export interface Passing {
  method: string;
  url: string;
  body: Buffer;
  /** Whether its sender still waits for the answer. */
  isOpen(): boolean;
}

/** A status answers in the server's place. "cut" drops the connection first, and "cut after" once the server has answered. */
export type Treatment = "pass" | "cut" | "cut after" | number;

/** A proxy before a real server on loopback. A request waits for as long as `treat` does. */
export async function faultProxy(target: string, treat: (request: Passing) => Treatment | Promise<Treatment>) {
  const { hostname, port, pathname } = new URL(target);
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming).catch(() => undefined);
    const treatment = body ? await treat({ method, url, body, isOpen: () => !response.destroyed }) : "cut";
    if (treatment === "cut" || response.destroyed) return response.destroy();
    if (typeof treatment === "number") return response.writeHead(treatment).end();
    // The Host header goes on as it came, since S3's signature covers it.
    const upstream = send({ hostname, port, method, path: url, headers, agent: false }, (answer) => {
      if (treatment === "cut after") return answer.resume().once("data", cut).once("end", cut);
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      pipeline(answer, response, () => {});
    });
    const cut = () => response.destroy();
    response.once("close", () => upstream.destroy());
    upstream.on("error", cut).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  defer(close);
  return { url: `http://127.0.0.1:${server.address().port}${pathname}`, close };
}
