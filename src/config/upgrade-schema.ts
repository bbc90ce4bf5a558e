import { Ajv2020 } from "ajv/dist/2020.js";
import { draft2020 } from "json-schema-migrate-x";
import type { JsonSchema } from "./define.ts";
import { childrenOf, holdsSchemas, isNode, keepingRefs, type SchemaNode } from "./subschemas.ts";

const META_SCHEMA = "https://json-schema.org/draft/2020-12/schema";
const MAX_CHARS = 1_000_000;
/** The library's time grows with the square of the mistakes that it finds. */
const MAX_VALUES = 10_000;

let ajv: Ajv2020 | undefined;

/**
 * The schema as valid JSON Schema 2020-12, which is all that the provider takes. One that is valid already comes back
 * as it is, whatever its `$schema` says: stored conversations are signed over it. Throws the reason if there is none.
 */
export function upgradeSchema(schema: JsonSchema): JsonSchema {
  const written = JSON.stringify(schema);
  if (written.length > MAX_CHARS) throw new Error(`it is over the limit of ${MAX_CHARS} characters`);
  const copy: SchemaNode = JSON.parse(written);
  if (!mistakeIn(copy)) return schema;
  if (countValues(copy) > MAX_VALUES)
    throw new Error(`${mistakeIn(copy)}, and with over ${MAX_VALUES} values it is too large to convert`);
  const upgraded = keepingRefs(copy, (nodes) => {
    // Each of these would count as eight mistakes.
    const stray = nodes.flatMap(childrenOf).find(isStray);
    if (stray) throw new Error(`${stray[0].slice(0, 200)} must be a schema`);
    const restores = nodes.map(setAside);
    draft2020(copy);
    for (const restore of restores) restore();
    return copy;
  });
  delete upgraded.$schema;
  const mistake = mistakeIn(upgraded);
  if (mistake) throw new Error(mistake);
  return upgraded;
}

/** The schema is only data here, so nothing in it is compiled or fetched. */
function mistakeIn(schema: SchemaNode): string | undefined {
  ajv ??= new Ajv2020({ validateFormats: false });
  if (ajv.validate(META_SCHEMA, schema)) return undefined;
  const [first] = ajv.errors ?? [];
  return `${first?.instancePath.slice(1).slice(-200)} ${first?.message}`;
}

/**
 * The library expects draft 4 alone: it deletes a numeric `exclusiveMinimum`, misreads `not: false`, and replaces `{}`.
 * So it is shown only what it has to convert, and never an empty schema. src/tools/shown-schema.test.ts pins each case.
 */
function setAside(node: SchemaNode): () => void {
  // Drafts 6 and 7 write an anchor in `$id`, and the library looks for one in `id`.
  const id = node.$id ?? node.id;
  delete node.$id;
  delete node.id;
  // A pointer there only repeats where the schema is, and is no valid anchor.
  if (typeof id === "string") node.id = id.replace(/#(\/.*)?$/s, "#");

  const converted = ["id", "$recursiveAnchor"];
  if (typeof node.exclusiveMinimum === "boolean") converted.push("minimum", "exclusiveMinimum");
  if (typeof node.exclusiveMaximum === "boolean") converted.push("maximum", "exclusiveMaximum");
  const aside = Object.entries(node).filter(([key]) => !holdsSchemas(key) && !converted.includes(key));
  for (const [key] of aside) delete node[key];
  node.$comment = "";
  return () => {
    delete node.$comment;
    for (const [key, value] of aside) if (key !== "__proto__") node[key] = value;
  };
}

function isStray([path, child]: [string, unknown]): boolean {
  return !(isNode(child) || typeof child === "boolean" || (path.startsWith("dependencies/") && Array.isArray(child)));
}

function countValues(schema: SchemaNode): number {
  let count = 0;
  JSON.stringify(schema, (_key, value: unknown) => (++count > MAX_VALUES ? undefined : value));
  return count;
}
