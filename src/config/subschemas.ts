// Walks a JSON Schema of any draft. It may be a stranger's, so no reference is followed and no pattern is compiled.

import { unescape as unescaped } from "node:querystring";

export type SchemaNode = Record<string, unknown>;

export interface Subschema {
  node: SchemaNode;
  /** Where it is, as a JSON Pointer. */
  pointer: string;
  /** The pointer of the schema that "#" means inside it. */
  base: string;
}

const MAX_DEPTH = 256;
/** Over all pointers. One long name above many schemas would otherwise fill the memory. */
const MAX_POINTER_CHARS = 8_000_000;
/** Each holds a schema, or a list of them. */
const DIRECT = [
  ...["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema", "propertyNames", "contains"],
  ...["items", "prefixItems", "additionalItems", "unevaluatedItems", "additionalProperties", "unevaluatedProperties"],
];
/** Each holds schemas by name. */
const NAMED = ["properties", "patternProperties", "$defs", "definitions", "dependencies", "dependentSchemas"];

export const holdsSchemas = (keyword: string): boolean => DIRECT.includes(keyword) || NAMED.includes(keyword);

export const isNode = (value: unknown): value is SchemaNode =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A copy that is safe to change: an object that the original uses twice becomes two. */
export const copyOf = (schema: object): SchemaNode => JSON.parse(JSON.stringify(schema));

/** Whatever is in each place where a schema can hold another, by its path from there. */
export function childrenOf(node: SchemaNode): [string, unknown][] {
  return Object.entries(node).flatMap(([keyword, value]): [string, unknown][] => {
    if (!holdsSchemas(keyword)) return [];
    if (!(NAMED.includes(keyword) ? isNode(value) : Array.isArray(value))) return [[keyword, value]];
    return Object.entries(value as object).map(([key, child]) => [
      `${keyword}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`,
      child,
    ]);
  });
}

/** The schema and every schema object within it, but not data that looks like one, such as a `default`. */
export function subschemas(root: SchemaNode): Subschema[] {
  const found: Subschema[] = [];
  let room = MAX_POINTER_CHARS;
  const visit = (node: unknown, pointer: string, outer: string, depth: number): void => {
    if (!isNode(node)) return;
    if (depth > MAX_DEPTH) throw new Error(`it is nested over ${MAX_DEPTH} levels deep`);
    room -= pointer.length;
    if (room < 0) throw new Error("it is too large to check");
    const id = node.$id ?? node.id;
    const base = typeof id === "string" && /^[^#]/.test(id) ? pointer : outer;
    found.push({ node, pointer, base });
    for (const [path, child] of childrenOf(node)) visit(child, `${pointer}/${path}`, base, depth + 1);
  };
  visit(root, "", "", 0);
  return found;
}

/** For each schema whose `$ref` is a pointer into the same document, the schema that it points at. */
export function refTargets(all: readonly Subschema[]): Map<SchemaNode, SchemaNode> {
  const byPointer = new Map(all.map(({ pointer, node }) => [pointer, node]));
  return new Map(
    all.flatMap(({ node, base }) => {
      const target =
        typeof node.$ref === "string" &&
        /^#(\/|$)/.test(node.$ref) &&
        byPointer.get(base + unescaped(node.$ref.slice(1)));
      return target ? [[node, target] as const] : [];
    }),
  );
}

/** Has `move` rearrange a schema in place and give its root, then points each `$ref` at where its target went. */
export function keepingRefs(root: SchemaNode, move: (nodes: SchemaNode[]) => SchemaNode): SchemaNode {
  const before = subschemas(root);
  const targets = refTargets(before);
  const moved = move(before.map(({ node }) => node));
  const after = new Map(subschemas(moved).map((each) => [each.node, each]));
  for (const [node, target] of targets) {
    const [from, to] = [after.get(node), after.get(target)];
    if (from && to) node.$ref = `#${encodeURI(to.pointer.slice(from.base.length)).replaceAll("#", "%23")}`;
  }
  return moved;
}
