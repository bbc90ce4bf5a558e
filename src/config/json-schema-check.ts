import { Ajv, type ErrorObject, type Options, type ValidateFunction } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import draft04 from "ajv-draft-04";
import type { JsonSchema } from "./define.ts";
import { upgradeSchema } from "./upgrade-schema.ts";

const ANNOTATION = /^(x-.*|example)$/;
const DRAFTS = [
  { name: /2020-12/, Validator: Ajv2020 },
  { name: /2019-09/, Validator: Ajv2019 },
  { name: /draft-0[67]/, Validator: Ajv },
  { name: /draft-04/, Validator: draft04.default },
];

/**
 * Compiles one of the operator's schemas into a function that lists what is wrong with an input.
 * Throws a message that reads on from the key's name.
 */
export function jsonSchemaCheck({ $schema = "2020-12", ...keywords }: JsonSchema): (input: unknown) => string[] {
  const declared = DRAFTS.find(({ name }) => name.test(String($schema)));
  if (!declared) throw new Error(`has the $schema ${JSON.stringify($schema)}. Use draft 4, 6, 7, 2019-09 or 2020-12.`);
  // Ajv would answer with a promise, which reads as "valid".
  if (keywords.$async) throw new Error('has the keyword "$async". Remove it.');
  const validate = compile(keywords, new Set([declared, ...DRAFTS]));
  return (input) => (validate(input) ? [] : (validate.errors ?? []).map(describeAjvError));
}

/** Reads a schema as the first draft that it is valid in. No draft passes over a keyword that it does not know. */
function compile(schema: JsonSchema, drafts: Iterable<(typeof DRAFTS)[number]>): ValidateFunction {
  for (const { Validator } of drafts) {
    try {
      return new Validator(ajvOptions).compile(schema);
    } catch {
      // The last attempt names the mistake, once the differences between drafts are out of the way.
    }
  }
  try {
    // One that mixes drafts is valid only when converted.
    return new Ajv2020(ajvOptions).compile(upgradeSchema(schema));
  } catch (cause) {
    throw new Error(`is not valid JSON Schema (${(cause as Error).message}). Correct it to draft 2020-12.`, { cause });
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
