// What the model and the operator are each told of a value that a tool threw.
import { inspect, types } from "node:util";
import { hideTokens } from "./tool.ts";

/** Causes can form a loop. */
const MAX_CAUSES = 4;
const MAX_LOGGED_CHARS = 10_000;

/** Only the message where there is one: stacks and attached requests can hold paths and credentials. */
export function describeThrown(thrown: unknown): string {
  try {
    if (typeof thrown === "string") return thrown;
    const message = (thrown as { message?: unknown } | null | undefined)?.message;
    if (typeof message === "string") return message || String(thrown);
    return inspect(thrown, { depth: 0 });
  } catch {
    return "it threw a value that cannot be shown";
  }
}

/** A `DOMException` is not native, nor are many libraries' errors. One from another realm is no instance. */
const isError = (value: unknown): value is Error => value instanceof Error || types.isNativeError(value);

/** A copy with only the name, the message, and the stacks of the error and its causes. It never throws. */
export function forTheLog(thrown: unknown, tokens: ReadonlySet<string>): Error {
  const clean = (text: string): string => {
    const hidden = hideTokens(text, tokens);
    // The frames come after the message, so it is the middle that goes.
    const half = MAX_LOGGED_CHARS / 2;
    return hidden.length > MAX_LOGGED_CHARS ? `${hidden.slice(0, half)}…${hidden.slice(-half)}` : hidden;
  };
  const copy = Object.assign(new Error(clean(describeThrown(thrown))), { name: typeof thrown as string, stack: "" });
  try {
    if (isError(thrown)) copy.name = clean(thrown.name);
    const stacks: string[] = [];
    for (let error = thrown; isError(error) && stacks.length <= MAX_CAUSES; error = error.cause)
      stacks.push(clean(String(error.stack)));
    copy.stack = stacks.join("\nCaused by: ");
  } catch {
    // Reading it ran a getter of the tool's. The message will do.
  }
  return copy;
}
