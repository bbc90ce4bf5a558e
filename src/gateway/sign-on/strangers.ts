// The limits on a request that comes with no sign-in.
import type { z } from "zod";
import { Refusal } from "../../db/refusal.ts";
import type { Http } from "../context.ts";
import { bytesOf } from "../json-body.ts";
import { minuteCounter } from "../minute-counter.ts";
import { parseJson } from "../parse-json.ts";
import { validate } from "../validate.ts";

const MAX_BODY_BYTES = 16 * 1024;

/** Makes the function that counts a stranger's request and gives its body, or refuses. */
export function strangersReader(): <Schema extends z.ZodType>(http: Http, schema: Schema) => Promise<z.output<Schema>> {
  const count = minuteCounter();
  return async (http, schema) => {
    const wait = count(http.env.incoming.socket.remoteAddress ?? "", performance.now());
    if (wait) {
      http.header("retry-after", String(wait));
      throw new Refusal("too_many", `Too many sign-ins have come from your address. Try again in ${wait} seconds.`);
    }
    return validate(schema, parseJson(await bytesOf(http, MAX_BODY_BYTES)), "field");
  };
}
