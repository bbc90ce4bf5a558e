import type { z } from "@hono/zod-openapi";
import { Refusal } from "../db/refusal.ts";
import type { Http } from "./context.ts";
import { quote, validate } from "./validate.ts";

/** A list is declared as `name[]`, which is how the official clients send it. Plain `name` is taken too. */
export function readQuery<Schema extends z.ZodObject>(http: Http, schema: Schema): z.output<Schema> {
  const given = new Map<string, string | string[]>();
  for (const [sent, value] of new URL(http.req.url).searchParams) {
    // The official clients add `beta=true` to every request, and send a null cursor as `page=`.
    if (sent === "beta" || (sent === "page" && value === "")) continue;
    const name = Object.hasOwn(schema.shape, `${sent}[]`) ? `${sent}[]` : sent;
    const earlier = given.get(name);
    if (value.includes("\0")) throw refusal(sent, "holds a NUL character. Remove it.");
    if (name.endsWith("[]")) given.set(name, [...(earlier ?? []), value]);
    else if (earlier === undefined) given.set(name, value);
    else throw refusal(sent, "is given more than once. Give it once.");
  }
  return validate(schema.strict(), Object.fromEntries(given), "query parameter") as z.output<Schema>;
}

function refusal(name: string, fault: string): Refusal {
  return new Refusal("invalid", `The query parameter ${quote(name)} ${fault}`);
}
