import { Ajv } from "ajv";
import { copyOf, isNode, keepingRefs, type SchemaNode } from "../config/subschemas.ts";
import type { ToolInput } from "../config/tool-input.ts";
import { showSchema } from "../tools/shown-schema.ts";

const made = new WeakMap<ToolInput, SchemaNode>();

/**
 * An agent's `output` as the CLI is to get it. The provider takes only draft 2020-12, while the CLI compiles this schema
 * as strict draft 7 and exits at `prefixItems` (see test/slow/tool-schemas.test.ts). A schema that cannot please both goes
 * under `$defs`, where the model reads it and the CLI does not. The gate checks the value against the original.
 */
export function outputSchema(output: ToolInput): SchemaNode {
  const known = made.get(output);
  if (known) return known;
  const schema = { ...showSchema(output.jsonSchema).schema, $schema: undefined };
  const given = suitsBoth(schema) ? schema : outline(copyOf(schema));
  made.set(output, given);
  return given;
}

function suitsBoth(schema: SchemaNode): boolean {
  // The provider refuses these at the top level, and the CLI flattens them only for MCP tools.
  if (schema.allOf || schema.anyOf || schema.oneOf) return false;
  try {
    new Ajv({ validateFormats: false, logger: false }).compile(schema);
    return true;
  } catch {
    return false;
  }
}

function outline(output: SchemaNode): SchemaNode {
  const properties = Object.entries(output.properties ?? {}).map(([name, property]) => [
    name,
    isNode(property) && !property.nullable ? { type: property.type } : {},
  ]);
  return keepingRefs(output, () => ({
    type: "object",
    description: "This is an outline. The whole value must match the schema at #/$defs/output.",
    properties: Object.fromEntries(properties),
    required: output.required,
    $defs: { output },
  }));
}
