import { Ajv, type ErrorObject, type Options } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import { z } from "zod";
import type { JsonSchema } from "./define.ts";

export type Parsed = { ok: true; value: unknown } | { ok: false; problem: string };
export type ObjectSchema = JsonSchema & { readonly type: "object" };

/** A tool's schema in both its uses: to show the model, and to check what the model sends. */
export interface ToolInput {
  jsonSchema: ObjectSchema;
  /** Rejects only if the user's own refinement or transform throws. */
  parse(input: unknown): Promise<Parsed>;
}

const MAX_PROBLEMS = 20;
const ANNOTATION = /^(x-.*|example)$/;

/** Takes a zod schema or a JSON Schema. Throws a message that reads on from the key's name. */
export function compileInput(schema: object): ToolInput {
  if ("_zod" in schema) return fromZod(schema as z.core.$ZodType);
  if ("_def" in schema) throw new Error('is a zod 3 schema. Install zod 4, or import { z } from "zod/v4".');
  return fromJsonSchema(schema as JsonSchema);
}

function fromZod(schema: z.core.$ZodType): ToolInput {
  const standard = schema["~standard"];
  return {
    jsonSchema: objectSchema(zodToJsonSchema(schema)),
    async parse(input: unknown): Promise<Parsed> {
      const result = await standard.validate(input);
      if (!result.issues) return { ok: true, value: result.value };
      return refusal(
        result.issues.map(({ path, message }) => `${z.core.toDotPath(path ?? []) || "input"}: ${message}`),
      );
    },
  };
}

function zodToJsonSchema(schema: z.core.$ZodType): JsonSchema {
  try {
    // A schema's own method, where it has one, knows the internals of that copy of zod.
    const own = (schema as Partial<z.ZodType>).toJSONSchema;
    return {
      ...(own ? own.call(schema, { io: "input" }) : z.toJSONSchema(schema, { io: "input", override: keepDescription })),
    };
  } catch (cause) {
    const remedy = "The model sends JSON, so use JSON types: z.iso.datetime() for a date, for example.";
    throw new Error(`cannot be shown to the model (${(cause as Error).message}). ${remedy}`, { cause });
  }
}

/** Early releases of zod 4 keep descriptions in a registry of their own, which our copy cannot see. */
function keepDescription({ zodSchema, jsonSchema }: { zodSchema: object; jsonSchema: { description?: string } }): void {
  const { description } = zodSchema as Partial<z.ZodType>;
  if (description) jsonSchema.description = description;
}

function fromJsonSchema(schema: JsonSchema): ToolInput {
  const jsonSchema = objectSchema(schema);
  const { $schema = "2020-12", ...keywords } = schema;
  const Draft = String($schema).includes("2020-12") ? Ajv2020 : String($schema).includes("draft-07") ? Ajv : undefined;
  if (!Draft) throw new Error(`has the $schema ${JSON.stringify($schema)}. Use draft 7 or 2020-12.`);
  // Ajv would answer with a promise, which reads as "valid".
  if (keywords.$async) throw new Error('has the keyword "$async". Remove it.');
  try {
    const validate = new Draft(ajvOptions).compile(keywords);
    return {
      jsonSchema,
      parse: async (input) =>
        validate(input) ? { ok: true, value: input } : refusal((validate.errors ?? []).map(describeAjvError)),
    };
  } catch (cause) {
    const draft = Draft === Ajv ? "draft 7" : "draft 2020-12";
    throw new Error(`is not valid JSON Schema (${(cause as Error).message}). Correct it to ${draft}.`, { cause });
  }
}

/** A misspelt "maximum" would silently check nothing. Ajv's other strict-mode warnings concern valid schemas. */
function refuseUnknownKeyword(warning: unknown): void {
  const keyword = /unknown keyword: "(.*)"/.exec(String(warning))?.[1];
  if (keyword !== undefined && !ANNOTATION.test(keyword)) throw new Error(`unknown keyword "${keyword}"`);
}

const ajvOptions: Options = {
  allErrors: true,
  ownProperties: true,
  validateFormats: false,
  strict: false,
  strictSchema: "log",
  logger: { log: () => {}, warn: refuseUnknownKeyword, error: () => {} },
};

function describeAjvError({ instancePath, message, params }: ErrorObject): string {
  const detail: unknown = params.additionalProperty ?? params.unevaluatedProperty ?? params.allowedValues;
  const where = instancePath.slice(1).replaceAll("/", ".") || "input";
  return `${where}: ${message}${detail === undefined ? "" : ` (${JSON.stringify(detail)})`}`;
}

function objectSchema(schema: JsonSchema): ObjectSchema {
  if (schema.type === "object") return schema as ObjectSchema;
  throw new Error('must describe an object. Use z.object({ ... }), or a JSON Schema with type: "object".');
}

function refusal(problems: string[]): Parsed {
  const more = problems.length > MAX_PROBLEMS ? `; and ${problems.length - MAX_PROBLEMS} more` : "";
  return { ok: false, problem: problems.slice(0, MAX_PROBLEMS).join("; ") + more };
}
