import type { ObjectSchema } from "../config/tool-input.ts";
import { upgradeSchema } from "../config/upgrade-schema.ts";
import { type Names, renameProperties, standInsFor } from "./property-names.ts";
import { MAX_DESCRIPTION_CHARS, type Tool } from "./tool.ts";

/** A schema in the form that reaches the model. */
export interface ShownSchema {
  /** The original itself, unless it has to change. */
  schema: ObjectSchema;
  /** By the original name of a property. */
  standIns: Names;
  /** By stand-in. */
  originals: Names;
}

const shown = new WeakMap<ObjectSchema, ShownSchema>();

/** Throws for a schema that `whyUnusable` objects to. */
export function showSchema(original: ObjectSchema): ShownSchema {
  const known = shown.get(original);
  if (known) return known;
  const upgraded = upgradeSchema(original);
  const standIns = standInsFor(upgraded);
  const made = {
    schema: (standIns.size > 0 ? renameProperties(upgraded, standIns) : upgraded) as ObjectSchema,
    standIns,
    originals: new Map([...standIns].map(([name, standIn]) => [standIn, name])),
  };
  shown.set(original, made);
  return made;
}

/** Why the model cannot be given a tool, as a clause. Undefined if it can. */
export function whyUnusable({
  description,
  inputSchema,
}: Pick<Tool, "description" | "inputSchema">): string | undefined {
  if (description.length > MAX_DESCRIPTION_CHARS && [...description].length > MAX_DESCRIPTION_CHARS)
    return `its description is over the limit of ${MAX_DESCRIPTION_CHARS} characters`;
  try {
    showSchema(inputSchema);
    return undefined;
  } catch (error) {
    const reason = error instanceof RangeError ? "it is nested too deeply" : (error as Error).message;
    return `its schema cannot be read as JSON Schema (${reason.slice(0, 300)})`;
  }
}
