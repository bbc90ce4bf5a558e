// The limits on a request that comes with no sign-in.
import { buffer } from "node:stream/consumers";
import type { z } from "zod";
import { Refusal } from "../../db/refusal.ts";
import type { Http } from "../context.ts";
import { takenJson } from "../host/taken-body.ts";
import { minuteCounter } from "../minute-counter.ts";
import { parseJson } from "../parse-json.ts";
import { validate } from "../validate.ts";

const MAX_BODY_KIB = 16;

/** Makes the function that counts a stranger's request and gives its body, or refuses. */
export function strangersReader(): <Schema extends z.ZodType>(http: Http, schema: Schema) => Promise<z.output<Schema>> {
  const count = minuteCounter();
  return async (http, schema) => {
    const { incoming } = http.env;
    const wait = count(incoming.socket.remoteAddress ?? "", performance.now());
    if (wait) {
      http.header("retry-after", String(wait));
      throw new Refusal("too_many", `Too many sign-ins have come from your address. Try again in ${wait} seconds.`);
    }
    if (!(Number(incoming.headers["content-length"]) <= MAX_BODY_KIB * 1024))
      throw new Refusal("too_large", `Send a body of ${MAX_BODY_KIB} KiB at most, with its Content-Length.`);
    const bytes =
      takenJson(incoming) ??
      (await buffer(incoming).catch(() => {
        throw new Refusal("invalid", "The connection closed before the whole body arrived. Send the request again.");
      }));
    return validate(schema, parseJson(bytes), "field");
  };
}
