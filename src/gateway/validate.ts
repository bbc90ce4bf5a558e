import { z } from "@hono/zod-openapi";
import { closest } from "../config/suggest.ts";
import { Refusal } from "../db/refusal.ts";
import { plainIssue } from "./plain-issues.ts";

const MAX_PROBLEMS = 5;
const MAX_QUOTED = 100;

/** Shows a caller's text inside a message, escaped and cut short. */
export function quote(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}…` : text);
}

/** Gives the parsed value, or refuses with a message that names each field at fault. */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  noun: "field" | "query parameter",
): z.output<Schema> {
  const result = withFewProblems(schema).safeParse(value, { error: (issue) => explain(issue, noun) });
  if (result.success) return result.data;
  const problems = result.error.issues.slice(0, MAX_PROBLEMS).map(({ path, message }) => {
    const place = z.core.toDotPath(path).slice(0, MAX_QUOTED);
    return `${place && `${place}: `}${message.replace(/(?<![.?])$/, ".")}`;
  });
  throw new Refusal("invalid", problems.join(" "));
}

const trimming = new WeakMap<z.ZodType, z.ZodType>();

/** Zod words every problem that it finds, which takes a second for a body of 100,000. This drops those that are never shown. */
function withFewProblems<Schema extends z.ZodType>(schema: Schema): Schema {
  const when = ({ issues }: z.core.ParsePayload): boolean => {
    issues.splice(MAX_PROBLEMS);
    return false;
  };
  if (!trimming.has(schema))
    trimming.set(
      schema,
      schema.refine(() => true, { when }),
    );
  return trimming.get(schema) as Schema;
}

function explain(issue: z.core.$ZodRawIssue, noun: string): string | undefined {
  if (issue.code === "unrecognized_keys") {
    const names = issue.keys.slice(0, MAX_PROBLEMS).map(quote).join(", ");
    if (issue.keys.length > 1) return `The ${noun}s ${names} are not supported. Remove them.`;
    const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
    const unsent = known.filter((name) => !Object.hasOwn(issue.input ?? {}, name));
    const meant = closest(String(issue.keys[0]).slice(0, MAX_QUOTED), unsent);
    return `The ${noun} ${names} is not supported. ${meant ? `Did you mean "${meant}"?` : "Remove it."}`;
  }
  if (issue.input === undefined) return `This ${noun} is required.`;
  if (issue.code === "invalid_key") return `This key cannot be used. ${issue.issues[0]?.message}`;
  if (issue.code === "invalid_value" && typeof issue.input === "string") return unsupported(issue.input, issue.values);
  if (issue.code === "invalid_union" && issue.inst instanceof z.ZodDiscriminatedUnion) {
    const types = [...(issue.inst._zod.propValues.type ?? [])];
    const { type } = issue.input as { type?: unknown };
    return typeof type === "string" ? unsupported(type, types) : `Give one of: ${types.join(", ")}.`;
  }
  return plainIssue(issue);
}

function unsupported(given: string, supported: readonly unknown[]): string {
  return `${quote(given)} is not supported. Use one of: ${supported.join(", ")}.`;
}
