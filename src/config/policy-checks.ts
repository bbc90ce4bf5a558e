// Mistakes in approvals, allowances and rules that show only when two keys are compared.
import { type Allowance, perOf } from "./allowance-names.ts";
import type { BuiltinName } from "./define.ts";
import { type CheckedTerms, type Policy, placeOf, waitsInBackground } from "./policy.ts";
import type { CheckedTool, ParsedConfig } from "./schema.ts";
import { suggest } from "./suggest.ts";

const BUILTIN_FIELDS: Record<BuiltinName, string[]> = {
  bash: ["command", "timeout"],
  read: ["file_path", "offset", "limit"],
  write: ["file_path", "content"],
  edit: ["file_path", "old_string", "new_string", "replace_all"],
  glob: ["pattern", "path"],
  grep: ["pattern", "path", "glob"],
  web_fetch: ["url", "prompt"],
  web_search: ["query"],
  ask_user: [],
};

type Placed<Value> = [key: string, value: Value];

export function policyMistakes({ agents, tenantAgents, rules }: ParsedConfig): string[] {
  const owners = Object.entries(agents).map(([id, agent]) => [`agents.${id}`, agent] as const);
  const tools = [...owners, ["tenantAgents", tenantAgents] as const].flatMap(([owner, { tools: own }]) =>
    Object.entries(own).map(([name, tool]): Placed<CheckedTool> => [`${owner}.tools.${name}`, tool]),
  );
  return [
    ...tools.flatMap(toolMistakes),
    ...owners.flatMap(([owner, { builtins }]) =>
      Object.entries(builtins).flatMap(([name, policy]) => [
        ...approvalMistakes(`${owner}.builtins.${name}`, policy, BUILTIN_FIELDS[name as BuiltinName]),
        ...(waitsInBackground(policy)
          ? [
              `${owner}.builtins.${name} cannot wait in the background, as only the agent's process can run it. Take "wait" out.`,
            ]
          : []),
      ]),
    ),
    ...sharingMistakes(tools),
    ...rules.flatMap(({ name }, index) =>
      rules.findIndex((other) => other.name === name) < index
        ? [`rules[${index}].name is that of an earlier rule. Give each its own.`]
        : [],
    ),
  ];
}

function toolMistakes([key, { approval = [], allowances = [], input }]: Placed<CheckedTool>): string[] {
  const fields = Object.keys(input.jsonSchema.properties ?? {});
  return [
    ...approvalMistakes(`${key}.approval`, approval, fields),
    ...allowances.flatMap(({ sum, over }, index) => [
      ...missing(`${key}.allowances[${index}].sum`, typeof sum === "string" ? [sum] : [], fields),
      ...(over === "deny" ? [] : editableMistakes(`${key}.allowances[${index}].over`, over, fields)),
    ]),
  ];
}

function approvalMistakes(key: string, policy: Policy, fields: string[]): string[] {
  if (policy === "allow") return [];
  return policy.flatMap((terms, index) => editableMistakes(placeOf(key, policy, index), terms, fields));
}

const editableMistakes = (key: string, { editable = [] }: CheckedTerms, fields: string[]): string[] =>
  missing(`${key}.editable`, editable, fields);

function missing(key: string, named: string[], fields: string[]): string[] {
  return named
    .filter((field) => !fields.includes(field))
    .map((field) => `${key} names "${field}", which the input does not have. ${suggest(field, fields)}`);
}

/** Allowances with one name must add up the same kind of thing, for the same kind of key. */
function sharingMistakes(tools: Placed<CheckedTool>[]): string[] {
  const named = tools.flatMap(([tool, { allowances = [] }]) =>
    allowances.map((allowance, index) => ({ tool, key: `${tool}.allowances[${index}]`, allowance })),
  );
  const kindOf = (allowance: Allowance): string => `${allowance.sum === undefined} ${perOf(allowance)}`;
  const sourceOf = ({ sum, per }: Allowance): string => `${sum} ${per}`;
  return named.flatMap(({ tool, key, allowance }, index) => {
    const rival = named.slice(0, index).find((earlier) => {
      const compared = earlier.tool === tool ? sourceOf : kindOf;
      return earlier.allowance.name === allowance.name && compared(earlier.allowance) !== compared(allowance);
    });
    return rival
      ? [`${key} has the name of ${rival.key}, but another "sum" or "per". Make them agree, or rename one.`]
      : [];
  });
}
