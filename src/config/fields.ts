// The kinds of value a config is made of. Each one's messages give the remedy.
import { z } from "zod";
import { parseDuration } from "./duration.ts";
import { suggest } from "./suggest.ts";

type Message = (issue: { input?: unknown }) => string;

/** Names the kind of a wrong value, never the value, which could be a misplaced secret. */
export function expected(what: string): Message {
  return ({ input }) => (input === undefined ? `is missing. Give ${what}.` : `is ${kindOf(input)}. Give ${what}.`);
}

/** A mistake with the key that it is at. */
export const describeIssue = ({ path, message }: z.core.$ZodIssue): string =>
  `${z.core.toDotPath(path) || "It"} ${message}`;

function kindOf(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "an array";
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}

/** An object with these keys and no others. */
export function section<Shape extends z.ZodRawShape>(what: string, shape: Shape): z.ZodObject<Shape> {
  const unknownKey = z.custom(() => false, {
    error: ({ path }) => `is not a known key. ${suggest(String(path?.at(-1)), Object.keys(shape))}`,
  });
  return z.object(shape, { error: expected(what) }).catchall(unknownKey) as z.ZodObject<Shape>;
}

/** An object whose keys are names that the user picks, and that travel in URLs and in the model's tool list. */
export function named<Value extends z.ZodType>(
  what: string,
  maxLength: number,
  value: Value,
): z.ZodRecord<z.ZodString, Value> {
  const name = z
    .string()
    .regex(/^[A-Za-z][\w-]*$/)
    .max(maxLength);
  const badName = `is not a usable name. Start with a letter and use only A-Z, a-z, 0-9, "_" and "-", ${maxLength} characters at most.`;
  return z.record(name, value, { error: (issue) => (issue.code === "invalid_key" ? badName : expected(what)(issue)) });
}

export function text(what: string): z.ZodString {
  return z.string({ error: expected(what) });
}

export function filledText(what: string): z.ZodString {
  return text(what).trim().min(1, `is blank. Give ${what}.`);
}

/** `other` names what else the key takes, where that is more than words. */
export function oneOf<const Word extends string>(words: readonly Word[], other?: string): z.ZodType<Word, Word> {
  return z.enum(words, {
    error: (issue) =>
      typeof issue.input === "string"
        ? `cannot be ${JSON.stringify(issue.input)}. ${suggest(issue.input, words)}${other ? ` Or give ${other}.` : ""}`
        : expected(`one of: ${words.join(", ")}${other ? `, or ${other}` : ""}`)(issue),
  });
}

/** Gives milliseconds. */
export function duration(min: string, max: string): z.ZodType<number, string> {
  const what = `a duration from "${min}" to "${max}": a number and a unit (ms, s, m, h or d), such as "30s"`;
  return text(what).transform((value, context) => {
    const ms = parseDuration(value);
    if (ms !== undefined && ms >= Number(parseDuration(min)) && ms <= Number(parseDuration(max))) return ms;
    context.addIssue(`cannot be ${JSON.stringify(value)}. Give ${what}.`);
    return z.NEVER;
  });
}

export function list<Item extends z.ZodType>(what: string, item: Item): z.ZodDefault<z.ZodArray<Item>> {
  return z.array(item, { error: expected(what) }).default([]);
}

export function callback<Callback>(what: string): z.ZodType<Callback, Callback> {
  return z.custom<Callback>((value) => typeof value === "function", { error: expected(`a function: ${what}`) });
}

/** Has the compiler check that a schema has exactly the keys of the type that users write. */
export type Keys<Written> = Record<keyof Written, z.ZodType>;

export function count(min: number, max: number): z.ZodType<number, number> {
  const error = `is not usable. Give a whole number from ${min} to ${max}.`;
  return z.int({ error }).min(min, error).max(max, error);
}

/** Gives bytes. */
export function size(min: string): z.ZodType<number, string> {
  const what = `a size of at least "${min}": a number and a unit (KB, MB or GB), such as "2GB"`;
  return text(what).transform((value, context) => {
    if (parseSize(value) >= parseSize(min)) return parseSize(value);
    context.addIssue(`cannot be ${JSON.stringify(value)}. Give ${what}.`);
    return z.NEVER;
  });
}

function parseSize(text: string): number {
  const [, amount, unit = ""] = /^(\d{1,6}(?:\.\d+)?)\s*([kmg])i?b$/.exec(text.trim().toLowerCase()) ?? [];
  return Math.round(Number(amount) * 1024 ** ("kmg".indexOf(unit) + 1));
}

export function httpUrl(what: string): z.ZodString {
  return filledText(what).refine(
    (url) => /^https?:\/\//i.test(url) && URL.canParse(url),
    `is not an http or https URL. Give ${what}.`,
  );
}

/** Parses by the schema that `pick` gives. A union's message could not say which of its forms was meant. */
export function chosen<Output>(pick: (value: unknown) => z.ZodType<Output>): z.ZodType<Output> {
  return z.unknown().transform((value, context) => {
    const result = pick(value).safeParse(value);
    for (const { message, path } of result.error?.issues ?? []) context.addIssue({ code: "custom", message, path });
    return result.success ? result.data : z.NEVER;
  });
}

export function either<Whole, Word>(object: z.ZodType<Whole>, word: z.ZodType<Word>): z.ZodType<Whole | Word> {
  return chosen<Whole | Word>((value) => (typeof value === "object" ? object : word));
}

export function orFunction<Callback, Value>(given: z.ZodType<Value>): z.ZodType<Callback | Value> {
  return chosen<Callback | Value>((value) => (typeof value === "function" ? z.custom<Callback>() : given));
}
