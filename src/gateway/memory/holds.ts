// How a request holds memory: it waits for room before it reads anything large, and keeps it until the client has taken the rest.
import { finished } from "node:stream";
import { Refusal } from "../../db/refusal.ts";
import type { Http } from "../context.ts";
import { type Budgets, SMALL_BYTES } from "./budgets.ts";
import type { Hold } from "./byte-budget.ts";
import { pacedBody, piecesOf } from "./paced-body.ts";

const OPERATOR = { tenant: "", user: "" };

/** A hold of the caller's. If it is pressed twice while the client neither sends nor reads what it should, the connection is cut. */
export function holdOf(http: Http, budget: keyof Budgets): Hold {
  const { incoming, outgoing } = http.env;
  const caller = http.get("caller");
  let moved: number | undefined;
  return http.get("budgets")[budget].hold(caller === "operator" ? OPERATOR : caller, () => {
    const { socket } = outgoing;
    const clientsTurn = outgoing.writableLength > 0 || (!incoming.complete && incoming.readableLength === 0);
    const before = moved;
    moved = socket && clientsTurn ? socket.bytesRead + socket.bytesWritten : undefined;
    if (moved !== undefined && moved === before) outgoing.destroy();
  });
}

/** Runs `work` once there is room for the request's body, of which it keeps `mostBytes` at most. */
export async function withRoomForBody(http: Http, mostBytes: number, work: () => Promise<Response>): Promise<Response> {
  const { headers } = http.env.incoming;
  const length = headers["transfer-encoding"] ? mostBytes : Number(headers["content-length"] ?? 0);
  if (length <= SMALL_BYTES) return work();
  const hold = await roomIn(http, "bodies", Math.min(length, mostBytes));
  return work().finally(hold.close);
}

/** Runs `work` once there is room for the `expectedBytes` that it may read, and answers with its result as JSON. */
export async function withRoomForAnswer(
  http: Http,
  expectedBytes: number,
  work: () => Promise<unknown>,
): Promise<Response> {
  const hold = await roomIn(http, http.req.method === "GET" ? "answers" : "changes", expectedBytes);
  let unsent = 0;
  try {
    const answer = await work();
    if (answer instanceof Response) return answer;
    const text = JSON.stringify(answer);
    const headers = { "content-type": "application/json" };
    if (text.length <= SMALL_BYTES) return http.body(text, 200, headers);
    unsent = Buffer.byteLength(text);
    return http.body(pacedBody(http, [piecesOf(text)].values()), 200, { ...headers, "content-length": String(unsent) });
  } finally {
    hold.resize(unsent);
    if (unsent > 0) finished(http.env.outgoing, hold.close);
  }
}

/** Once it is granted, a hold outlasts its client: the work for a request goes on, with all that it has read. */
export async function roomIn(http: Http, budget: keyof Budgets, bytes: number): Promise<Hold> {
  const hold = holdOf(http, budget);
  if (hold.tryTake(bytes)) return hold;
  const stopWatching = finished(http.env.outgoing, hold.close);
  if (await hold.take(bytes).finally(stopWatching)) return hold;
  throw new Refusal("invalid", "The connection closed while the request waited for its turn. Send it again.");
}
