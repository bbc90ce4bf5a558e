import { z } from "@hono/zod-openapi";

/** Counts code points, as JSON Schema does, so an emoji is one character. */
export function text(max: number): z.ZodString {
  return z
    .string()
    .refine(
      (value) => value.length <= max || [...value].length <= max,
      `This is over the limit of ${max} characters. Shorten it.`,
    )
    .meta({ maxLength: max });
}

/** Names and their values, such as metadata. */
export function pairs<Value extends z.ZodType>(max: number, value: Value): z.ZodRecord<z.ZodString, Value> {
  return z
    .record(text(64).min(1), value)
    .refine((record) => Object.keys(record).length <= max, `This is over the limit of ${max} keys. Remove some.`)
    .meta({ maxProperties: max });
}

/** Compared exactly wherever it is used, so it may hold nothing that a reader would overlook. */
export function identifier(max: number): z.ZodString {
  return text(max).refine(
    (value) => value !== "" && value === value.trim() && !/\p{Cc}/u.test(value),
    "Give a name that is not empty and has no control character and no space at either end.",
  );
}
