import { z } from "zod";
import type { JsonSchema } from "./define.ts";
import { jsonSchemaCheck } from "./json-schema-check.ts";

export type Parsed = { ok: true; value: unknown } | { ok: false; problem: string };
export type ObjectSchema = JsonSchema & { readonly type: "object" };

/** A tool's schema in both its uses: to show the model, and to check what the model sends. */
export interface ToolInput {
  /** In the draft that it was written in. */
  jsonSchema: ObjectSchema;
  /** Rejects only if the user's own refinement or transform throws. */
  parse(input: unknown): Promise<Parsed>;
}

const MAX_PROBLEMS = 20;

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
  const problemsOf = jsonSchemaCheck(schema);
  return {
    jsonSchema,
    async parse(input: unknown): Promise<Parsed> {
      const problems = problemsOf(input);
      return problems.length === 0 ? { ok: true, value: input } : refusal(problems);
    },
  };
}

function objectSchema(schema: JsonSchema): ObjectSchema {
  if (schema.type === "object") return schema as ObjectSchema;
  throw new Error('must describe an object. Use z.object({ ... }), or a JSON Schema with type: "object".');
}

function refusal(problems: string[]): Parsed {
  const more = problems.length > MAX_PROBLEMS ? `; and ${problems.length - MAX_PROBLEMS} more` : "";
  return { ok: false, problem: problems.slice(0, MAX_PROBLEMS).join("; ") + more };
}
