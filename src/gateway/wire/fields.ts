import { z } from "@hono/zod-openapi";
import { MAX_METADATA_PAIRS } from "../../sessions/manage/metadata.ts";

/** Counts code points, as JSON Schema does, so an emoji is one character. */
export function text(max: number): z.ZodString {
  return z
    .string()
    .refine(
      (value) => value.length <= max || (value.length <= 2 * max && [...value].length <= max),
      `This is over the limit of ${max} characters. Shorten it.`,
    )
    .meta({ maxLength: max });
}

/** Names and their values, such as metadata. */
export function pairs<Value extends z.ZodType>(max: number, value: Value): z.ZodType<Record<string, z.output<Value>>> {
  return fewKeys(max, z.record(text(64).min(1), value).meta({ maxProperties: max }));
}

/** Counts a record's keys before any is checked, since checking 100,000 takes half a second. */
export function fewKeys<Schema extends z.ZodType>(max: number, record: Schema): z.ZodType<z.output<Schema>> {
  return z.preprocess((value, context) => {
    if (z.core.util.isPlainObject(value) && Object.keys(value).length > max)
      context.addIssue(`This is over the limit of ${max} keys. Remove some.`);
    return value;
  }, record);
}

/** Compared exactly wherever it is used, so it may hold nothing that a reader would overlook. */
export function identifier(max: number): z.ZodString {
  return text(max).refine(
    (value) => value !== "" && value === value.trim() && !/\p{Cc}/u.test(value),
    "Give a name that is not empty and has no control character and no space at either end.",
  );
}

/** The id of something else. */
export const reference = z.string().regex(/^[\w-]{1,200}$/, "Give an id, as an earlier answer gave it.");

export const webUrl = text(2048).refine((url) => {
  const parsed = /^https?:\/\/\S+$/i.test(url) && URL.canParse(url) && new URL(url);
  return parsed && !parsed.username && !parsed.password;
}, "Give an http or https URL with no login in it.");

const metadataValue = text(512);
export const metadata = pairs(MAX_METADATA_PAIRS, metadataValue).default({});
// One patch may delete every key and set as many new ones.
export const metadataPatch = pairs(2 * MAX_METADATA_PAIRS, metadataValue.nullable()).nullish();

export const flag = z.stringbool().optional().openapi({ type: "boolean" });

/** A list in which no two items have the same key. */
export function distinct<Item extends z.ZodType>(
  item: Item,
  max: number,
  key: (value: z.output<Item>) => string,
): z.ZodArray<Item> {
  return z
    .array(item)
    .max(max)
    .refine((items) => new Set(items.map(key)).size === items.length, "This names the same thing twice. Remove one.");
}

/** Leaves out what was not given, so that spreading it changes nothing there. */
export function given<Fields extends object>(
  fields: Fields,
): { [Key in keyof Fields]?: Exclude<Fields[Key], undefined> } {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as ReturnType<
    typeof given<Fields>
  >;
}

/** For the OpenAPI document. The compiler holds the answer itself to the official client's type. */
export function asInManagedAgents(name: string): z.ZodType<{ id: string }> {
  return z
    .object({ id: z.string() })
    .openapi(name, { description: "Its other fields are those of the Managed Agents API." });
}
