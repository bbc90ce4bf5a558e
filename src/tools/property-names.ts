// The CLI silently leaves out a tool for the name of one property. test/slow/tool-schemas.test.ts pins which names.
import { createHash } from "node:crypto";
import type { JsonSchema } from "../config/define.ts";
import { copyOf, isNode, keepingRefs, refTargets, type SchemaNode, subschemas } from "../config/subschemas.ts";

export type Names = ReadonlyMap<string, string>;

const TOP_LEVEL_NAME = /^[\w.-]{1,64}$/;
/** The keywords whose keys are the names of properties. */
const BY_PROPERTY = ["properties", "dependencies", "dependentRequired", "dependentSchemas"];

/** A stand-in for each property name that would not reach the model. It depends on the name alone, unless it is taken. */
export function standInsFor(schema: SchemaNode): Names {
  const all = subschemas(schema);
  const targets = refTargets(all);
  // The CLI merges the properties of these into the top level.
  const branches = [schema.allOf, schema.anyOf, schema.oneOf].flat().filter(isNode);
  const top = new Set([schema, ...branches, ...branches.map((branch) => targets.get(branch)).filter(isNode)]);
  const refused = new Set([...top].flatMap(namesIn).filter((name) => !TOP_LEVEL_NAME.test(name)));
  const taken = new Set(all.flatMap(({ node }) => namesIn(node)));

  const standIns = new Map<string, string>();
  for (const name of [...taken].filter((each) => refused.has(each) || isAltered(each)).sort()) {
    let standIn = standInOf(name, 0);
    for (let attempt = 1; taken.has(standIn); attempt++) standIn = standInOf(name, attempt);
    taken.add(standIn);
    standIns.set(name, standIn);
  }
  return standIns;
}

/** A name is replaced at every level, since a `$ref` can use one schema at several. */
export function renameProperties(schema: JsonSchema, standIns: Names): JsonSchema {
  const copy = copyOf(schema);
  const rename = (name: string): string => standIns.get(name) ?? name;
  return keepingRefs(copy, (nodes) => {
    for (const node of nodes) {
      for (const name of namesIn(node).filter((each) => standIns.has(each))) {
        const property = (node.properties as SchemaNode)[name];
        // The stand-in for a name in another script says nothing of its meaning.
        if (isNode(property))
          property.description = `Stands for ${JSON.stringify(name)}. ${property.description ?? ""}`.trim();
        // It would forbid the stand-in.
        delete node.propertyNames;
      }
      if (Array.isArray(node.required)) node.required = [...new Set(node.required.map(rename))];
      for (const keyword of BY_PROPERTY.filter((each) => isNode(node[each]))) {
        node[keyword] = Object.fromEntries(
          Object.entries(node[keyword] as SchemaNode).map(([name, value]) => [
            rename(name),
            Array.isArray(value) ? value.map(rename) : value,
          ]),
        );
      }
    }
    return copy;
  });
}

/** Renames the keys of an input, at every level. */
export function renameKeys<Value>(value: Value, names: Names): Value {
  if (names.size === 0 || typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, names)) as Value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [names.get(key) ?? key, renameKeys(inner, names)]),
  ) as Value;
}

function namesIn({ properties }: SchemaNode): string[] {
  return isNode(properties) ? Object.keys(properties) : [];
}

/** At any level, the CLI normalizes a name and strips what is invisible, so the model would send another. */
function isAltered(name: string): boolean {
  return name === "__proto__" || name !== name.normalize("NFKC") || /[\p{Cf}\p{Co}\p{Cn}]/u.test(name);
}

function standInOf(name: string, attempt: number): string {
  const words = name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .match(/[A-Za-z\d]+/g) ?? ["field"];
  const hash = createHash("sha256").update(`${attempt}:${name}`).digest("hex");
  return `${words.join("_").slice(0, 55)}_${hash.slice(0, 8)}`;
}
