import type { z } from "@hono/zod-openapi";

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
  record: "an object of names and their values",
};
const UNITS: Record<string, string> = { string: "character", array: "item" };

/** Plain words for a value of the wrong kind or size, where Zod's own are for programmers. */
export function plainIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_type") return KINDS[issue.expected] && `Give ${KINDS[issue.expected]}.`;
  if (issue.code !== "too_big" && issue.code !== "too_small") return undefined;
  const [bound, within, beyond] =
    issue.code === "too_big" ? [issue.maximum, "at most", "less than"] : [issue.minimum, "at least", "more than"];
  const unit = UNITS[issue.origin];
  if (!unit) return `Give a number ${issue.inclusive === false ? beyond : `of ${within}`} ${bound}.`;
  if (issue.code === "too_small" && bound === 1 && !issue.exact) return "This cannot be empty.";
  return `Give ${issue.exact ? "exactly" : within} ${bound} ${unit}${bound === 1 ? "" : "s"}.`;
}
